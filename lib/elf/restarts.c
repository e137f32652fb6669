#include "elf/restarts.h"

#include "elf/frames.h"

static bool is_jump(const struct mp_instruction *instruction)
{
    return instruction->flow == MP_FLOW_JUMP || instruction->flow == MP_FLOW_BRANCH;
}

static uint64_t segment_end(const struct mp_elf_object *object, uint64_t address)
{
    size_t available;
    return mp_elf_bytes(object, address, PF_X, &available) ? address + available : 0;
}

/* Empty unless the target is private code, outside the function and in its segment. */
static struct mp_elf_extent helper_at(const struct mp_body *body, uint64_t target)
{
    const struct mp_elf_object *object = body->object;
    const struct mp_elf_symbol *symbol = mp_elf_symbol_before(object, target);
    if (target - body->symbol->address < body->symbol->size ||
        segment_end(object, target) != segment_end(object, body->symbol->address))
        return (struct mp_elf_extent){0};
    for (; symbol && symbol < object->symbols + object->symbol_count && symbol->address == target;
         symbol++)
        if (symbol->dynamic_index)
            return (struct mp_elf_extent){0};
    /* The unwind tables know its end in a stripped object too. */
    return (struct mp_elf_extent){target, mp_elf_described_before(object, target).end};
}

static bool is_listed(const struct mp_instruction *jumps, size_t count, uint64_t address)
{
    while (count--)
        if (jumps[count].address == address)
            return true;
    return false;
}

size_t mp_find_restarts(const struct mp_body *body, struct mp_instruction *jumps, size_t most)
{
    size_t count = 0;
    for (size_t i = 0; i < body->count; i++) {
        if (!is_jump(&body->instructions[i]))
            continue;
        struct mp_elf_extent helper = helper_at(body, body->instructions[i].target);
        struct mp_instruction next;
        for (uint64_t at = helper.start;
             count < most && at < helper.end && mp_elf_decode(body->object, at, &next);
             at += next.length)
            if (is_jump(&next) && next.target == body->symbol->address &&
                !is_listed(jumps, count, at))
                jumps[count++] = next;
    }
    return count;
}
