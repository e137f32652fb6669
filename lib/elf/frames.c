#include "elf/frames.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

bool mp_elf_frame_at(const struct mp_elf_object *object, uint64_t address,
                     struct mp_elf_frame *frame)
{
    Dwarf_Frame *row;
    if (!object->frames || dwarf_cfi_addrframe(object->frames, address, &row))
        return false;
    Dwarf_Op room[3], *rule;
    size_t length;
    bool is_signal;
    int return_register = dwarf_frame_info(row, &frame->start, &frame->end, &is_signal);
    bool simple = !dwarf_frame_cfa(row, &rule, &length) && length == 1 && rule->atom == DW_OP_bregx;
    frame->base = simple ? (int)rule->number : -1;
    frame->offset = simple ? (int64_t)rule->number2 : 0;
    frame->has_caller = !is_signal &&
                        !dwarf_frame_register(row, return_register, room, &rule, &length) &&
                        (length || rule != room);
    free(row);
    return true;
}

/* The address that the 32-bit distance at `field` leads to from `base`. */
static uint64_t follow(const uint8_t *field, uint64_t base)
{
    int32_t distance;
    memcpy(&distance, field, sizeof distance);
    return base + distance;
}

/* libdw would run the FDE's instructions to tell, which takes as long as the function is. */
struct mp_elf_extent mp_elf_described_before(const struct mp_elf_object *object, uint64_t address)
{
    /* The layout of .eh_frame_hdr that all linkers write, and of the start of an FDE. */
    static const uint8_t encodings[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                        DW_EH_PE_datarel | DW_EH_PE_sdata4};
    enum { COUNT = 8, ROWS = 12, ROW_SIZE = 8, ROW_FDE = 4, FDE_START = 8, FDE_SIZE = 12 };
    size_t size;
    uint64_t base = object->frame_index;
    const uint8_t *index = mp_elf_bytes(object, base, 0, &size);
    if (!base || size < ROWS || memcmp(index, encodings, sizeof encodings) != 0 ||
        follow(index + COUNT, 0) > (size - ROWS) / ROW_SIZE)
        return (struct mp_elf_extent){0};
    const uint8_t *row = NULL;
    for (size_t low = 0, high = follow(index + COUNT, 0); low < high;) {
        size_t middle = (low + high) / 2;
        if (follow(index + ROWS + middle * ROW_SIZE, base) <= address) {
            row = index + ROWS + middle * ROW_SIZE;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (!row)
        return (struct mp_elf_extent){0};
    uint64_t start = follow(row, base), fde = follow(row + ROW_FDE, base);
    const uint8_t *entry = mp_elf_bytes(object, fde, 0, &size);
    bool usual =
        size >= FDE_SIZE + sizeof(int32_t) && follow(entry + FDE_START, fde + FDE_START) == start;
    return (struct mp_elf_extent){start, usual ? follow(entry + FDE_SIZE, start) : start};
}

struct mp_elf_extent mp_elf_code_around(const struct mp_elf_object *object, uint64_t address)
{
    size_t available;
    if (!mp_elf_bytes(object, address, PF_X, &available))
        return (struct mp_elf_extent){0};
    const struct mp_elf_symbol *symbol = mp_elf_symbol_before(object, address);
    bool is_named = symbol && address - symbol->address < symbol->size;
    struct mp_elf_extent code = {0};
    if (!is_named || symbol->size_is_guessed)
        code = mp_elf_described_before(object, address);
    if (is_named && code.start <= symbol->address)
        code = (struct mp_elf_extent){symbol->address, symbol->address + symbol->size};
    return address < code.end ? code : (struct mp_elf_extent){0};
}
