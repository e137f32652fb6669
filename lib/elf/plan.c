#include "elf/plan.h"

#include "base/compiler.h"
#include "elf/entry.h"
#include "elf/inbound.h"
#include "elf/inner_calls.h"
#include "elf/labels.h"
#include "elf/patch.h"
#include "patterns/lock_rules.h"
#include "profile/openmp.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

const char mp_no_room[] = "there is no room for more stubs near its object";
const char mp_too_many[] = "more functions are selected than can be measured";

/* Functions that something else knows by their addresses. */
static const char *refusal_by_name(const char *name)
{
    static const char managed[] =
        "its runtime walks the stack by return addresses, which measuring changes";
    static const struct {
        const char *glob, *reason;
    } known[] = {
        {"caml[A-Z]*", managed},
        {"caml_call_gc", managed},
        {"caml_c_call*", managed},
        {"Builtins_*", managed},
        {"SafeFetch*_impl", "HotSpot knows its faults by their address, which measuring changes"},
        {"__syscall_cancel_arch*",
         "glibc cancels a thread by where in it that is, which measuring changes"}};
    for (size_t i = 0; i < MP_COUNT(known); i++)
        if (!fnmatch(known[i].glob, name, 0))
            return known[i].reason;
    return NULL;
}

/* Their wrappers in measure.so write the dump before they go on, if they go on at all. */
static bool ends_the_image(const struct mp_elf_symbol *symbol)
{
    static const char *const names[] = {"_exit",  "_Exit",   "daemon",   "execl",
                                        "execle", "execlp",  "execv",    "execve",
                                        "execvp", "execvpe", "execveat", "fexecve"};
    for (size_t i = 0; symbol->dynamic_index && i < MP_COUNT(names); i++)
        if (!strcmp(names[i], symbol->name))
            return true;
    return false;
}

static const char *refusal(const struct mp_elf_object *object, const struct mp_chosen *function)
{
    if (object->is_go)
        return "it is in a Go binary, and Go moves its stacks";
    if (object->is_loader && !function->is_loader_hook)
        return "it is part of the dynamic loader";
    for (size_t i = 0; i < function->alias_count; i++) {
        const char *reason = refusal_by_name(function->aliases[i].name);
        if (reason)
            return reason;
        if (ends_the_image(&function->aliases[i]))
            return "it ends the program, so the dump is written before it runs";
    }
    return mp_judge_frame(object, function);
}

static bool is_one_of_many(const struct mp_chosen *function)
{
    return function->wish && !mp_wish_is_exact(function->wish) &&
           function->catalog == MP_CATALOG_SIZE && !function->is_loader_hook;
}

static bool needs_only_its_wrapper(const struct mp_chosen *function)
{
    return function->by_set && function->catalog != MP_CATALOG_SIZE && !function->has_own_row &&
           !function->is_linked_in;
}

/* libomp reads its return address only to pass it on to a tool. */
static bool is_of_openmp(const struct mp_chosen *function)
{
    struct mp_lock_rules rules;
    return mp_omp_entry_of(function->symbol->name) ||
           (!mp_parse_lock_rules(function->rules, function->purpose.role, &rules) && rules.is_omp);
}

static void decide(struct mp_patcher *patcher, struct mp_chosen *function)
{
    const struct mp_elf_object *object = patcher->plan->object;
    bool wrapped = function->catalog != MP_CATALOG_SIZE;
    function->binding = wrapped && !function->has_own_row ? MP_BINDING_PRELOAD : MP_BINDING_GOT;
    if (is_one_of_many(function) &&
        patcher->plan->patch_count >= patcher->plan->placement.most_patches)
        function->refusal = mp_too_many;
    if (function->refusal || needs_only_its_wrapper(function) ||
        (function->refusal = refusal(object, function)))
        return;
    for (size_t i = 0; i < function->alias_count; i++)
        function->count_only |= mp_elf_is_curious(function->aliases[i].name);
    /* What an IFUNC resolves to is only known in the process, and may serve other names too. */
    if (function->symbol->indirect) {
        function->slots_suffice = !wrapped;
        return;
    }
    bool slots_suffice = function->is_exported && !wrapped && !function->inbound.is_referenced &&
                         !object->is_program;
    if (function->binding == MP_BINDING_GOT && !slots_suffice)
        function->binding = MP_BINDING_PATCH;
    if (!slots_suffice && !function->is_loader_hook && mp_patcher_is_full(patcher)) {
        function->refusal = mp_no_room;
        return;
    }

    struct mp_body body = mp_body_decode(object, function->symbol);
    if (!(function->refusal = mp_judge_entry(patcher->plan, function, &body))) {
        function->count_only |=
            !is_of_openmp(function) && mp_body_reads_return_address(&body, patcher->plan->readers);
        const char *obstacle = mp_patch(patcher, function, &body);
        function->slots_suffice = slots_suffice && !function->is_loader_hook;
        if (!slots_suffice && !function->is_loader_hook)
            function->refusal = obstacle;
    }
    mp_body_free(&body);
}

/* Whoever asks for f, or for f*, does not mean f.cold. */
static void drop_parts(struct mp_plan *plan)
{
    struct mp_chosen *end = plan->functions + plan->function_count;
    for (struct mp_chosen *function = plan->functions; function < end; function++)
        if (function->wish && !mp_is_named_part(function))
            function->wish->has_function = true;
    plan->function_count = 0;
    for (struct mp_chosen *function = plan->functions; function < end; function++)
        if (!function->wish || !function->wish->has_function || !mp_is_named_part(function))
            plan->functions[plan->function_count++] = *function;
}

static bool find_ways_in(struct mp_plan *plan)
{
    if (!mp_find_inbound(plan->object, plan->functions, plan->function_count))
        return false;
    for (size_t i = 0; i < plan->function_count; i++)
        if (!plan->functions[i].refusal && mp_is_hidden(&plan->functions[i]))
            return mp_find_labels(plan);
    return true;
}

bool mp_plan_object(struct mp_plan *plan, struct mp_selector *selector,
                    const struct mp_elf_object *object, struct mp_placement placement,
                    const uint64_t wrapped[MP_CATALOG_SIZE])
{
    *plan = (struct mp_plan){.object = object, .placement = placement};
    plan->functions = mp_select(selector, object, wrapped, &plan->function_count);
    plan->readers = calloc(object->symbol_count + 1, 1);
    if (!plan->functions || !plan->readers)
        return false;
    bool may_patch = false;
    /* Twice as many as can be patched are looked at, since some will be refused. */
    size_t many = 0;
    for (size_t i = 0; i < plan->function_count; i++) {
        struct mp_chosen *function = &plan->functions[i];
        if (is_one_of_many(function) && many++ / 2 >= placement.most_patches)
            function->refusal = mp_too_many;
        else
            may_patch |= !needs_only_its_wrapper(function);
    }
    struct mp_patcher patcher;
    bool ready = mp_patcher_begin(&patcher, plan) && (!may_patch || find_ways_in(plan));
    bool has_allocator = false;
    for (size_t i = 0; ready && i < plan->function_count; i++) {
        struct mp_chosen *function = &plan->functions[i];
        decide(&patcher, function);
        has_allocator |= function->is_allocator_entry;
        plan->exports_allocator |= function->is_allocator_entry && function->is_exported;
    }
    plan->counts_inner_calls = has_allocator && !mp_divert_inner_calls(&patcher);
    mp_patcher_end(&patcher);
    drop_parts(plan);
    return ready;
}

void mp_plan_free(struct mp_plan *plan)
{
    free(plan->functions);
    free(plan->readers);
    mp_tables_free(&plan->tables);
    free(plan->edits);
    free(plan->code);
    free(plan->frame_fixups.items);
    *plan = (struct mp_plan){0};
}

struct mp_placement mp_trial_placement(void)
{
    const uint64_t size = 32 << 20;
    return (struct mp_placement){.thunk_area = -size,
                                 .thunk_area_size = size,
                                 .most_patches = SIZE_MAX,
                                 .comes_first = true};
}
