/*
 * A call, or a tail call, brings arguments and a return address. Code that needs more than that
 * from whoever comes before it is a part of another function: measuring it would destroy what it
 * needs, and count as calls what are none.
 */
#include "elf/entry.h"

#include "base/compiler.h"
#include "elf/frames.h"
#include "elf/inbound.h"
#include "elf/labels.h"
#include "elf/liveness.h"
#include "elf/names.h"

#include <fnmatch.h>

enum {
    MOST_STEPS = 1024,
    /* Past its own code, where nothing but doubt is the reason to look. */
    STEPS_BEYOND = 32,
};

static const char not_called[] = "it is not entered like a function, by a call";
static const char part[] =
    "it is a part of another function, entered by a jump; its time counts in that function";
static const char like_a_part[] =
    "it reads the stack before it has written there, as a part of another function does";
static const char veneer[] = "it is a linker's veneer; its calls count in the function behind it";
static const char private_convention[] =
    "it is not entered like a function: it passes values in the flags or in reserved registers";

/* Code that is called, and yet belongs to its caller or to the toolchain. */
static bool is_glue(const struct mp_chosen *function)
{
    static const char *const names[] = {"_start",
                                        "__start_context",
                                        "__morestack*",
                                        "__x86_*_thunk*",
                                        "__llvm_retpoline*",
                                        "__restore_rt",
                                        "__AArch64*Thunk_*",
                                        "OUTLINED_FUNCTION_*"};
    for (size_t i = 0; i < function->alias_count; i++)
        for (size_t j = 0; j < MP_COUNT(names); j++)
            if (function->aliases[i].name[0] == names[j][0] &&
                !fnmatch(names[j], function->aliases[i].name, 0))
                return true;
    return false;
}

static bool may_be_called(const struct mp_chosen *function)
{
    return !mp_is_hidden(function) ||
           (function->inbound.is_pointed_at && !function->inbound.taken_at);
}

/* Where in other code a jump to it is made or prepared, or 0. */
static uint64_t origin(const struct mp_chosen *function)
{
    return function->inbound.jump ? function->inbound.jump : function->inbound.taken_at;
}

const char *mp_judge_frame(const struct mp_elf_object *object, const struct mp_chosen *function)
{
    if (is_glue(function))
        return not_called;
    if (function->inbound.is_label)
        return part;
    /* A part need not show anything of its function. */
    const struct mp_elf_symbol *from =
        origin(function) ? mp_elf_symbol_before(object, origin(function)) : NULL;
    if (!may_be_called(function) &&
        mp_is_named_as_part(function->symbol->name, from ? from->name : NULL))
        return part;
    struct mp_elf_frame frame;
    if (!mp_elf_frame_at(object, function->symbol->address, &frame) ||
        (frame.has_caller && frame.base == mp_arch_code.stack_register &&
         frame.offset == mp_arch_code.pushed_by_call))
        return NULL;
    return frame.has_caller && !function->inbound.is_called ? part : not_called;
}

/* It has no unwind tables, and only computes an address in the registers that linkers may use. */
static bool is_veneer(const struct mp_body *body)
{
    size_t computing = 0;
    for (size_t i = 0; mp_arch_state.linkers && i < body->count; i++) {
        const struct mp_instruction *next = &body->instructions[i];
        if (next->flow != MP_FLOW_ON)
            return computing && next->flow == MP_FLOW_JUMP &&
                   mp_elf_described_before(body->object, next->address).end <= next->address;
        if (next->is_landing || next->is_padding)
            continue;
        uint64_t written = mp_arch_effects(next).writes;
        if (!written || written & ~mp_arch_state.linkers)
            break;
        computing++;
    }
    return false;
}

/* Whether its last instruction leads on, and is no table that follows the code. */
static bool runs_off_its_end(const struct mp_body *body)
{
    const struct mp_instruction *first = body->instructions, *last = first + body->count;
    while (last > first && last[-1].is_padding)
        last--;
    if (!body->whole || last == first || last[-1].flow == MP_FLOW_CALL)
        return false;
    const struct mp_instruction *run = last;
    while (run > first && run[-1].flow != MP_FLOW_JUMP && run[-1].flow != MP_FLOW_STOP)
        run--;
    for (const struct mp_instruction *next = first; next < run && run < last; next++)
        if (next->target >= run->address && next->target <= last[-1].address)
            return true;
    return run == first;
}

/* Whether it is a label within other code, or the code before it runs on into it. */
static bool continues_other_code(const struct mp_body *body)
{
    uint64_t start = body->symbol->address;
    const struct mp_elf_symbol *before = mp_elf_symbol_before(body->object, start - 1);
    if (mp_elf_described_before(body->object, start - 1).end > start)
        return true;
    if (!before || before->address + before->size + mp_arch_code.alignment <= start)
        return false;
    if (before->address + before->size > start)
        return true;
    struct mp_body other = mp_body_decode(body->object, before);
    bool runs_on = runs_off_its_end(&other);
    mp_body_free(&other);
    return runs_on;
}

/* Whether it goes back into the middle of the code that jumps to it. */
static bool rejoins(const struct mp_body *body, uint64_t jump)
{
    const struct mp_elf_symbol *from = jump ? mp_elf_symbol_before(body->object, jump) : NULL;
    if (!from || from->address == body->symbol->address ||
        mp_is_named_as_part(from->name, body->symbol->name))
        return false;
    for (size_t i = 0; i < body->count; i++) {
        const struct mp_instruction *next = &body->instructions[i];
        if (next->flow != MP_FLOW_CALL &&
            next->target > from->address + mp_arch_code.landing_size &&
            next->target < from->address + from->size)
            return true;
    }
    return false;
}

static bool is_pointed_at(struct mp_plan *plan, const struct mp_chosen *function)
{
    if (!plan->knows_pointers)
        mp_find_pointers(plan->object, plan->functions, plan->function_count);
    plan->knows_pointers = true;
    return function->inbound.is_pointed_at;
}

const char *mp_judge_entry(struct mp_plan *plan, const struct mp_chosen *function,
                           const struct mp_body *body)
{
    const struct mp_inbound *inbound = &function->inbound;
    if (!function->is_exported && is_veneer(body))
        return veneer;
    bool continues = !inbound->is_called && continues_other_code(body);
    bool jumped_to = !inbound->is_called && (origin(function) || continues);
    /* Compilers pass undefined values on to callees, so only in a leaf does a register tell. */
    bool is_leaf = !mp_body_has_flow(body, MP_FLOW_CALL);
    uint64_t state = is_leaf || jumped_to || inbound->is_called ? mp_arch_state.clobbered : 0;
    if (jumped_to)
        state |= mp_arch_state.frame | (is_leaf ? mp_arch_state.others : 0);
    const struct mp_tables *tables = mp_is_hidden(function) ? &plan->tables : NULL;
    uint64_t start = body->symbol->address;
    /* Not every jump can be found. The rare function that copies undefined bytes is lost too. */
    if (!jumped_to && mp_is_hidden(function) &&
        mp_live_at(plan->object, tables, start, mp_arch_state.frame,
                   MP_MIN(MOST_STEPS, body->count + STEPS_BEYOND)))
        return like_a_part;
    uint64_t live = mp_live_at(plan->object, tables, start, state, MOST_STEPS);
    if (live & ~mp_arch_state.others)
        return inbound->is_called ? private_convention : part;
    /* What follows a call that never returns is no sign of what the call returns. */
    if (inbound->returns_in_flags && is_leaf && mp_body_has_flow(body, MP_FLOW_STOP))
        return private_convention;
    /* These would do no harm, and a function may show them too, so nothing must say that it is. */
    if (jumped_to && !may_be_called(function) &&
        (live || continues || rejoins(body, origin(function))) &&
        (inbound->taken_at || !is_pointed_at(plan, function)))
        return part;
    return NULL;
}

bool mp_is_named_part(const struct mp_chosen *function)
{
    const char *name = function->symbol->name;
    return (function->refusal == part || function->refusal == like_a_part) &&
           mp_is_named_as_part(name, name);
}
