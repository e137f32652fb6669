#include "elf/body.h"

#include "base/compiler.h"
#include "elf/frames.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_STRAY = 1024, TAIL_CALLS_FOLLOWED = 8 };

/* What is known of whether a function reads its return address. */
enum { UNKNOWN, DOES_NOT, DOES };

struct mp_body mp_body_decode(const struct mp_elf_object *object,
                              const struct mp_elf_symbol *symbol)
{
    struct mp_body body = {.object = object, .symbol = symbol};
    size_t available, offset = 0, room = 0;
    const uint8_t *bytes = mp_elf_bytes(object, symbol->address, PF_X, &available);
    while (offset < symbol->size) {
        if (body.count == room) {
            room = 2 * room + 64;
            void *grown = reallocarray(body.instructions, room, sizeof *body.instructions);
            if (!grown)
                break;
            body.instructions = grown;
        }
        struct mp_instruction *next = &body.instructions[body.count];
        if (!mp_arch_decode(bytes + offset, symbol->size - offset, symbol->address + offset, next))
            break;
        offset += next->length;
        body.count++;
    }
    mp_arch_follow_registers(body.instructions, body.count);
    body.whole = offset == symbol->size;
    return body;
}

void mp_body_free(struct mp_body *body)
{
    free(body->instructions);
    body->instructions = NULL;
}

bool mp_body_has_flow(const struct mp_body *body, enum mp_flow flow)
{
    for (size_t i = 0; i < body->count; i++)
        if (body->instructions[i].flow == flow)
            return true;
    return false;
}

uint64_t mp_body_padding_end(const struct mp_body *body)
{
    const struct mp_elf_symbol *symbol = body->symbol;
    uint64_t end = symbol->address + symbol->size;
    uint64_t limit = (end + mp_arch_code.alignment - 1) & -(uint64_t)mp_arch_code.alignment;
    if (!body->whole || !body->count || symbol->size_is_guessed ||
        mp_elf_symbol_before(body->object, limit - 1)->address != symbol->address)
        return end;
    /* Hand-written code may run through its padding into the next function. */
    unsigned flow = body->instructions[body->count - 1].flow;
    if (flow != MP_FLOW_JUMP && flow != MP_FLOW_STOP)
        return end;
    struct mp_instruction filler;
    for (uint64_t at = end; at < limit; at += filler.length)
        if (!mp_elf_decode(body->object, at, &filler) || !filler.is_padding)
            return end;
    return limit;
}

static int compare_address(const void *key, const void *element)
{
    uint64_t a = *(const uint64_t *)key, b = ((const struct mp_instruction *)element)->address;
    return (a > b) - (a < b);
}

static uint32_t entry_bit(const struct mp_body *body, uint64_t address)
{
    uint64_t offset = address - body->symbol->address;
    return offset && offset < MP_MIN(32, body->symbol->size) ? 1U << offset : 0;
}

/*
 * Reads a table of addresses, or of 32-bit distances from it, for as long as they make sense: up to
 * `end`, where something else lies, or until they have long strayed to other code.
 */
static uint32_t table_entries(const struct mp_body *body, uint64_t table, uint64_t end,
                              size_t width)
{
    size_t size, unused;
    const uint8_t *bytes = mp_elf_bytes(body->object, table, 0, &size);
    uint32_t entries = 0;
    size = MP_MIN(size, end - table + width - 1);
    for (size_t i = 0, strays = 0; i < size / width && strays < LONGEST_STRAY; i++) {
        uint64_t target = 0;
        memcpy(&target, bytes + i * width, width);
        if (width == sizeof(int32_t))
            target = table + (int32_t)target;
        bool inside = target - body->symbol->address < body->symbol->size;
        if (inside ? !bsearch(&target, body->instructions, body->count, sizeof *body->instructions,
                              compare_address)
                   : !mp_elf_bytes(body->object, target, PF_X, &unused))
            break;
        strays = inside ? 0 : strays + 1;
        entries |= entry_bit(body, target);
    }
    return entries;
}

static int compare_words(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

uint32_t mp_body_computed_entries(const struct mp_body *body)
{
    bool computes = false;
    for (size_t i = 0; i < body->count; i++)
        computes |= body->instructions[i].flow == MP_FLOW_JUMP && !body->instructions[i].target;
    if (!computes)
        return 0;
    uint64_t *references = calloc(body->count + 1, sizeof *references);
    if (!references)
        return UINT32_MAX;
    size_t count = 0;
    for (size_t i = 0; i < body->count; i++)
        if (body->instructions[i].reference)
            references[count++] = body->instructions[i].reference;
    qsort(references, count, sizeof *references, compare_words);
    references[count] = INT64_MAX;
    uint32_t entries = 0;
    for (const uint64_t *next = references; next < references + count; next++)
        if (next[0] != next[1])
            entries |= entry_bit(body, *next) |
                       table_entries(body, next[0], next[1], sizeof(int32_t)) |
                       table_entries(body, next[0], next[1], sizeof(uint64_t));
    free(references);
    return entries;
}

static bool reads_return_address(const struct mp_body *body, uint8_t *known, unsigned depth);

static bool tail_call_reads(const struct mp_body *body, const struct mp_instruction *jump,
                            uint8_t *known, unsigned depth)
{
    const struct mp_elf_object *object = body->object;
    if (jump->target - body->symbol->address < body->symbol->size)
        return false;
    const struct mp_elf_slot *slot = mp_elf_slot_behind(object, jump);
    if (slot)
        return slot->name && mp_elf_is_curious(slot->name);
    const struct mp_elf_symbol *callee = mp_elf_symbol_before(object, jump->target);
    /* glibc's assembly jumps past the landing of another function, or the nop in its place. */
    if (!callee || jump->target - callee->address > mp_arch_code.landing_size ||
        jump->flow != MP_FLOW_JUMP)
        return false;
    if (known[callee - object->symbols] == UNKNOWN && depth < TAIL_CALLS_FOLLOWED) {
        struct mp_body next = mp_body_decode(object, callee);
        known[callee - object->symbols] = DOES_NOT;
        if (reads_return_address(&next, known, depth + 1))
            known[callee - object->symbols] = DOES;
        mp_body_free(&next);
    }
    return known[callee - object->symbols] == DOES;
}

static bool reads_return_address(const struct mp_body *body, uint8_t *known, unsigned depth)
{
    struct mp_elf_frame frame = {0};
    bool described = true;
    for (size_t i = 0; i < body->count; i++) {
        const struct mp_instruction *instruction = &body->instructions[i];
        if (instruction->reads_link_register ||
            ((instruction->flow == MP_FLOW_JUMP || instruction->flow == MP_FLOW_BRANCH) &&
             tail_call_reads(body, instruction, known, depth)))
            return true;
        if (instruction->base < 0 || instruction->offset < 0 || !described)
            continue;
        if (instruction->address >= frame.end)
            described = mp_elf_frame_at(body->object, instruction->address, &frame);
        if (described && instruction->base == frame.base &&
            instruction->offset == frame.offset - mp_arch_code.pushed_by_call)
            return true;
    }
    return false;
}

bool mp_body_reads_return_address(const struct mp_body *body, uint8_t *known)
{
    return reads_return_address(body, known, 0);
}
