#include "elf/copy_frames.h"

#include "arch_unwind.h"

#include <dwarf.h>
#include <stdbool.h>
#include <string.h>

/* An unwinder walks the list of FDEs and then the rows of one, so neither should be long. */
enum { FULL_ENTRY = 1024, HEADER_SIZE = 8 };

struct entry_head {
    uint32_t length, back_to_cie;
    uint64_t start, size;
};

static void put(struct mp_copy_frames *frames, const uint8_t *bytes, size_t size)
{
    memcpy(frames->bytes + frames->size, bytes, size);
    frames->size += size;
}

#define PUT(frames, ...) \
    put(frames, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* The frame takes no stack; its address is set one byte off to tell it from its caller's. */
static void put_head(struct mp_copy_frames *frames)
{
    const uint8_t version = 1, cie_length = 20, minus_one = 0x7f;
    PUT(frames, version, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_omit, DW_EH_PE_omit);
    PUT(frames, 4, 0, 0, 0);
    PUT(frames, cie_length, 0, 0, 0, 0, 0, 0, 0, version, 'z', 'R', 'S', 0);
    PUT(frames, 1, minus_one, MP_ARCH_RA, 1, DW_EH_PE_absptr);
    PUT(frames, DW_CFA_def_cfa, MP_ARCH_SP, 1, DW_CFA_val_offset, MP_ARCH_SP, 1);
}

static void end_entry(struct mp_copy_frames *frames, uint64_t end)
{
    frames->size += -frames->size % sizeof(uint64_t);
    struct entry_head head = {frames->size - frames->entry - sizeof head.length,
                              frames->entry + sizeof head.length - HEADER_SIZE, frames->first.at,
                              end - frames->first.at};
    memcpy(frames->bytes + frames->entry, &head, sizeof head);
}

static void begin_entry(struct mp_copy_frames *frames, struct mp_frame_row row)
{
    const size_t empty_augmentation = 1;
    if (frames->size)
        end_entry(frames, row.at);
    else
        put_head(frames);
    frames->entry = frames->size;
    mp_add_fixup(&frames->fixups, frames->entry + offsetof(struct entry_head, start),
                 MP_ADDRESS_FIXUP);
    frames->size += sizeof(struct entry_head) + empty_augmentation;
    frames->first = row;
    frames->last = (struct mp_frame_row){row.at, row.at, 0};
}

/* The return address is the frame's own address plus `distance`, in a LEB128 of five bytes. */
static void put_distance(struct mp_copy_frames *frames, uint64_t distance)
{
    const uint8_t bits = 7, more = 1 << bits, size = 5;
    PUT(frames, DW_CFA_val_expression, MP_ARCH_RA, 1 + size, DW_OP_breg0 + MP_ARCH_RA);
    mp_add_fixup(&frames->fixups, frames->size,
                 (struct mp_plan_fixup){.meaning = MP_DISTANCE_TO_OBJECT,
                                        .form = MP_FIXUP_LEB128,
                                        .bits = bits * size});
    for (int i = 1; i <= size; i++, distance >>= bits)
        PUT(frames, distance % more | (i < size ? more : 0));
}

void mp_copy_frames_add(struct mp_copy_frames *frames, struct mp_frame_row row)
{
    if (!frames->size || frames->size - frames->entry > FULL_ENTRY ||
        row.at - frames->last.at > UINT8_MAX)
        begin_entry(frames, row);
    struct mp_frame_row last = frames->last;
    bool moves = row.original - row.at != last.original - last.at;
    if (!moves && row.pushed == last.pushed)
        return;
    PUT(frames, DW_CFA_advance_loc1, row.at - last.at);
    if (moves)
        put_distance(frames, row.original - row.at);
    if (row.pushed != last.pushed)
        PUT(frames, DW_CFA_def_cfa_offset, 1 + row.pushed);
    frames->last = row;
}

void mp_copy_frames_end(struct mp_copy_frames *frames, uint64_t end)
{
    if (!frames->size)
        return;
    end_entry(frames, end);
    PUT(frames, 0, 0, 0, 0);
}
