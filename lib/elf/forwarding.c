#include "elf/forwarding.h"

#include "elf/libc_names.h"

#include <string.h>

static bool leads_to(const struct mp_body *body, const struct mp_instruction *branch,
                     const char *name)
{
    const struct mp_elf_object *object = body->object;
    const struct mp_elf_slot *slot = mp_elf_slot_behind(object, branch);
    struct mp_libc_name room;
    if (slot && slot->name)
        return !strcmp(mp_libc_name_in_source(slot->name, &room), name);
    uint64_t target = slot ? slot->function : branch->target;
    for (const struct mp_elf_symbol *callee = mp_elf_symbol_before(object, target);
         callee && callee < object->symbols + object->symbol_count && callee->address == target &&
         target != body->symbol->address;
         callee++)
        if (callee->dynamic_index && !strcmp(mp_libc_name_in_source(callee->name, &room), name))
            return true;
    return false;
}

bool mp_forwards_to_namesake(const struct mp_body *body)
{
    struct mp_libc_name room;
    const char *name = mp_libc_name_in_source(body->symbol->name, &room);
    for (size_t i = 0; i < body->count; i++)
        if (body->instructions[i].flow != MP_FLOW_ON &&
            leads_to(body, &body->instructions[i], name))
            return true;
    return false;
}
