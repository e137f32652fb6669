#include "base/compiler.h"
#include "elf/plan.h"
#include "inputs.h"
#include "moving.h"
#include "namesakes.h"
#include "profile/state.h"
#include "remarks.h"
#include "reply.h"
#include "requests.h"

#include <stdlib.h>
#include <string.h>

/* The planner's name and the request's have been taken off. */
enum { FIXED_ARGUMENTS = MP_FIRST_OBJECT_ARGUMENT - 2 };

static void read_numbers(char *text, uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        numbers[i] = strtoull(text, &text, 16);
        text += *text == ',';
    }
}

static struct mp_plan_list write_exports(const struct mp_chosen *function)
{
    struct mp_plan_list list = {0};
    uint32_t *indexes = calloc(function->alias_count, sizeof *indexes);
    if (!indexes)
        exit(1);
    for (size_t i = 0; i < function->alias_count; i++)
        if (function->aliases[i].dynamic_index)
            indexes[list.count++] = function->aliases[i].dynamic_index;
    list.offset = mp_reply_data(indexes, list.count * sizeof *indexes);
    free(indexes);
    return list;
}

static struct mp_plan_function write_function(const struct mp_plan *plan,
                                              const struct mp_chosen *function, uint32_t edits,
                                              uint32_t source)
{
    uint64_t bias = plan->placement.bias;
    return (struct mp_plan_function){
        .address = function->symbol->address + bias,
        .detour = function->edit_count ? function->detour + bias : 0,
        .thunk = function->edit_count ? function->thunk + bias : 0,
        .name = mp_reply_text("%s", function->symbol->name),
        .source = source,
        .rules = function->rules.length
                     ? mp_reply_text("%.*s", (int)function->rules.length, function->rules.at)
                     : 0,
        .label = mp_write_label(function),
        .edits = {edits + function->first_edit * sizeof *plan->edits, function->edit_count},
        .exports = write_exports(function),
        .catalog = function->catalog,
        .purpose = function->purpose,
        .binding = function->binding,
        .indirect = function->symbol->indirect,
        .count_only = function->count_only,
        .is_loader_hook = function->is_loader_hook,
        .has_own_row = function->has_own_row,
        .slots_suffice = function->slots_suffice};
}

static struct mp_plan_object write_plan(struct mp_plan *plan)
{
    struct mp_plan_function *functions = calloc(plan->function_count + 1, sizeof *functions);
    if (!functions)
        exit(1);
    for (size_t i = 0; i < plan->edit_count; i++)
        plan->edits[i].address += plan->placement.bias;
    uint32_t *sources = mp_write_sources(plan);
    uint32_t count = 0, edits = mp_reply_data(plan->edits, plan->edit_count * sizeof *plan->edits);
    for (size_t i = 0; i < plan->function_count; i++)
        if (plan->functions[i].edit_count || plan->functions[i].slots_suffice)
            functions[count++] = write_function(plan, &plan->functions[i], edits, sources[i]);
    struct mp_plan_object written = {
        .code = {mp_reply_data(plan->code, plan->code_size), plan->code_size},
        .functions = {mp_reply_data(functions, count * sizeof *functions), count},
        .edits = {edits, plan->edit_count},
        .bias = plan->placement.bias,
        .thunk_area = plan->placement.bias + plan->placement.thunk_area,
        .frames = plan->frames};
    written.fixups = mp_write_fixups(plan, &written);
    free(functions);
    free(sources);

    const unsigned char *build_id;
    GElf_Addr address;
    int length = dwfl_module_build_id(plan->object->module, &build_id, &address);
    if (length > 0 && address) {
        written.build_id = (struct mp_plan_list){mp_reply_data(build_id, length), length};
        written.build_id_address = address + plan->placement.bias;
    }
    return written;
}

/* What planning one object passes on to the next. */
struct progress {
    size_t objects, patches;
    bool may_have_allocator; /* in an object that comes earlier in the search for symbols */
};

static struct mp_plan_object answer_for(struct mp_selector *selector, const uint64_t *next,
                                        struct progress *progress, char **arguments,
                                        struct mp_elf_object *object)
{
    uint64_t numbers[5], wrapped[MP_CATALOG_SIZE];
    read_numbers(arguments[1], numbers, MP_COUNT(numbers));
    struct mp_placement placement = {numbers[0], numbers[1] - numbers[0], numbers[2],
                                     MP_MAX_FUNCTIONS - MP_MIN(progress->patches, MP_MAX_FUNCTIONS),
                                     !progress->may_have_allocator};
    uint64_t own_number = ++progress->objects;
    mp_add_input(arguments[0]);
    const char *fault = mp_elf_open(arguments[0], object);
    if (!fault && numbers[4] && (object->device != numbers[3] || object->inode != numbers[4])) {
        mp_elf_close(object);
        fault = "it has just been replaced";
    }
    if (fault) {
        mp_distrust_inputs();
        mp_remark_on_unreadable(arguments[0], fault);
        return (struct mp_plan_object){0};
    }
    for (unsigned probe = 0; probe < MP_CATALOG_SIZE; probe++) {
        size_t available;
        uint64_t address = next[probe] - (own_number << MP_WRAPPED_OBJECT_SHIFT);
        wrapped[probe] = mp_elf_bytes(object, address, PF_X, &available) ? address : 0;
        if (!next[probe])
            wrapped[probe] = MP_WRAPPED_LATER;
    }
    struct mp_plan plan;
    if (!mp_plan_object(&plan, selector, object, placement, wrapped))
        exit(1);
    progress->patches += plan.patch_count;
    progress->may_have_allocator |= plan.exports_allocator;
    struct mp_plan_object written = write_plan(&plan);
    mp_remark_on_plan(&plan);
    mp_plan_free(&plan);
    return written;
}

int mp_plan_functions(int count, char **arguments)
{
    if (count < FIXED_ARGUMENTS)
        return 2;
    uint64_t next[MP_CATALOG_SIZE];
    read_numbers(arguments[2], next, MP_CATALOG_SIZE);
    mp_patterns_name_program(arguments[3], arguments[4]);
    size_t object_count = (count - FIXED_ARGUMENTS) / 2;
    struct mp_selector *selector = mp_selector_new(arguments[0]);
    struct mp_elf_object *objects = calloc(object_count + 1, sizeof *objects);
    struct mp_plan_object *plans = calloc(object_count + 1, sizeof *plans);
    if (!selector || !objects || !plans)
        exit(1);
    mp_selector_watch_loader(selector);
    bool first = !strcmp(arguments[1], "first");
    struct progress progress = {.may_have_allocator = !first};
    for (size_t i = 0; i < object_count; i++)
        plans[i] =
            answer_for(selector, next, &progress, arguments + FIXED_ARGUMENTS + 2 * i, &objects[i]);
    mp_remark_on_wishes(selector, objects, object_count, first);

    struct mp_plan_summary summary = {
        .objects = {mp_reply_data(plans, object_count * sizeof *plans), object_count},
        .remarks = mp_write_remarks()};
    mp_reply_data(&summary, sizeof summary);
    /* Closing the objects one by one would only keep the program waiting. */
    free(objects);
    free(plans);
    return 0;
}
