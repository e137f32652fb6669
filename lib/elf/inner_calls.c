#include "elf/inner_calls.h"

#include "base/compiler.h"
#include "elf/default_sets.h"
#include "elf/frames.h"
#include "patterns/allocators.h"

#include <fnmatch.h>
#include <string.h>

struct diversion {
    struct mp_patcher *patcher;
    bool is_complete;
};

/* The entry point whose patch the instruction would meet, if it may be led past that. */
static struct mp_chosen *callee_of(struct diversion *diversion, const struct mp_instruction *branch)
{
    struct mp_plan *plan = diversion->patcher->plan;
    if (branch->flow == MP_FLOW_ON || branch->flow == MP_FLOW_STOP)
        return NULL;
    /* The slot of a standard name leads to its wrapper. */
    const struct mp_elf_slot *slot = mp_elf_slot_behind(plan->object, branch);
    if (slot && !(slot->name && mp_allocator_entry(slot->name, NULL)))
        return NULL;
    struct mp_chosen *callee =
        mp_chosen_at(plan->functions, plan->function_count, slot ? slot->function : branch->target);
    if (!callee || !callee->is_allocator_entry || !callee->edit_count)
        return NULL;
    if (!slot || plan->placement.comes_first)
        return callee;
    diversion->is_complete = false;
    return NULL;
}

static void divert_in_code(struct diversion *diversion, const struct mp_elf_symbol *symbol)
{
    struct mp_body body = mp_body_decode(diversion->patcher->plan->object, symbol);
    for (size_t i = 0; i < body.count; i++) {
        struct mp_chosen *callee = callee_of(diversion, &body.instructions[i]);
        if (callee && !mp_lead_past_patch(diversion->patcher, &body, &body.instructions[i], callee))
            diversion->is_complete = false;
    }
    mp_body_free(&body);
}

/* The instructions that its own patch has displaced. */
static void divert_in_copy(struct diversion *diversion, const struct mp_chosen *function)
{
    const struct mp_plan *plan = diversion->patcher->plan;
    struct mp_instruction next;
    for (uint64_t at = function->resume; at != function->copy_end; at += next.length) {
        uint8_t *bytes = plan->code + (at - plan->placement.thunk_area), code[MP_LONGEST_SEQUENCE];
        if (!mp_arch_decode(bytes, function->copy_end - at, at, &next))
            return;
        const struct mp_chosen *callee = callee_of(diversion, &next);
        if (callee && mp_arch_write_retargeted(code, &next, callee->resume))
            memcpy(bytes, code, next.length);
        else if (callee)
            diversion->is_complete = false;
    }
}

/* Of the three, only mimalloc calls its entry points from other functions than those. */
static bool belongs_to_allocator(const char *name)
{
    static const char *const mimalloc[] = {"mi_*", "_mi_*", "_Z[0-9][0-9]_mi_*",
                                           "_ZL[0-9][0-9]mi_*"};
    for (size_t i = 0; i < MP_COUNT(mimalloc); i++)
        if (!fnmatch(mimalloc[i], name, 0))
            return true;
    return mp_allocator_entry(name, NULL) || mp_catalog_allocates(mp_catalog_find(name));
}

bool mp_divert_inner_calls(struct mp_patcher *patcher)
{
    struct mp_plan *plan = patcher->plan;
    const struct mp_elf_object *object = plan->object;
    struct diversion diversion = {patcher, true};
    /* Its inner functions may have no names. */
    bool all = !object->is_program && mp_is_allocator_library(object->path);
    for (struct mp_elf_extent code = mp_elf_described_before(object, INT64_MAX); all && code.start;
         code = mp_elf_described_before(object, code.start - 1)) {
        size_t available;
        mp_elf_bytes(object, code.start, PF_X, &available);
        if (code.start < object->plt.start || code.start >= object->plt.end)
            divert_in_code(&diversion, &(struct mp_elf_symbol){
                                           .address = code.start,
                                           .size = MP_MIN(code.end - code.start, available)});
    }
    uint64_t done = 0;
    for (size_t i = 0; i < object->symbol_count; i++) {
        const struct mp_elf_symbol *symbol = &object->symbols[i];
        if (symbol->address == done || !(all || belongs_to_allocator(symbol->name)))
            continue;
        done = symbol->address;
        divert_in_code(&diversion, symbol);
        const struct mp_chosen *function =
            mp_chosen_at(plan->functions, plan->function_count, symbol->address);
        if (function)
            divert_in_copy(&diversion, function);
    }
    return diversion.is_complete;
}
