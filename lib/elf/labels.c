/*
 * A jump through a table is a switch, a computed goto or a tail call. A table of distances is a
 * switch's. One of addresses holds either functions or labels, so one label gives them all away.
 */
#include "elf/labels.h"

#include "elf/body.h"
#include "elf/frames.h"
#include "elf/liveness.h"
#include "elf/names.h"

enum { MOST_STEPS = 256, MOST_PATHS = 32, USERS_READ = 4 };

bool mp_is_hidden(const struct mp_chosen *function)
{
    return !function->inbound.is_called && !function->is_exported;
}

static struct mp_chosen *hidden_at(const struct mp_plan *plan, uint64_t address)
{
    struct mp_chosen *function = mp_chosen_at(plan->functions, plan->function_count, address);
    return function && mp_is_hidden(function) ? function : NULL;
}

static bool is_in_plt(const struct mp_elf_object *object, uint64_t address)
{
    return address >= object->plt.start && address < object->plt.end;
}

static bool is_among(const uint64_t *addresses, size_t count, uint64_t address)
{
    while (count--)
        if (addresses[count] == address)
            return true;
    return false;
}

/* The first indirect jump that the table's user leads on to, or 0. */
static uint64_t find_dispatch(const struct mp_elf_object *object, const struct mp_table *table)
{
    uint64_t paths[MOST_PATHS] = {table->user};
    unsigned steps = MOST_STEPS;
    for (size_t i = 0, count = 1; i < count; i++) {
        struct mp_instruction next;
        uint64_t end = mp_elf_code_around(object, paths[i]).end;
        for (uint64_t at = paths[i];
             steps && !is_in_plt(object, at) && mp_elf_decode(object, at, &next);
             at += next.length) {
            steps--;
            if (next.flow == MP_FLOW_JUMP && !next.target && !mp_elf_slot_behind(object, &next))
                return at;
            if (next.target && next.flow != MP_FLOW_CALL && count < MOST_PATHS &&
                !is_among(paths, count, next.target))
                paths[count++] = next.target;
            /* A lone address may be the call's argument, and a last call does not return. */
            if (next.flow == MP_FLOW_JUMP || next.flow == MP_FLOW_STOP ||
                (next.flow == MP_FLOW_CALL && (!table->width || at + next.length >= end)))
                break;
        }
    }
    return 0;
}

static bool is_no_function(const struct mp_plan *plan, uint64_t address, uint64_t user)
{
    const struct mp_elf_object *object = plan->object;
    uint64_t start = mp_elf_code_around(object, address).start;
    if (!start || is_in_plt(object, address))
        return false;
    if (start != address)
        return true;
    const struct mp_elf_symbol *symbol = mp_elf_symbol_before(object, address),
                               *from = mp_elf_symbol_before(object, user);
    if (!symbol || symbol->address != address || symbol->dynamic_index)
        return false;
    if (mp_is_named_as_part(symbol->name, from ? from->name : NULL))
        return true;
    uint64_t live = mp_live_at(object, &plan->tables, address,
                               mp_arch_state.clobbered | mp_arch_state.frame | mp_arch_state.others,
                               MOST_STEPS);
    if (!live || live & ~mp_arch_state.others)
        return live;
    struct mp_body body = mp_body_decode(object, symbol);
    bool is_leaf = !mp_body_has_flow(&body, MP_FLOW_CALL);
    mp_body_free(&body);
    return is_leaf;
}

static bool holds_labels(const struct mp_plan *plan, const struct mp_table *table)
{
    bool found = table->width == sizeof(int32_t);
    uint64_t target;
    for (size_t i = 0; !found && (target = mp_table_entry(plan->object, table, i)); i++)
        found = is_no_function(plan, target, table->user);
    return found;
}

static void mark_labels(const struct mp_plan *plan, const struct mp_table *table, uint64_t dispatch)
{
    struct mp_elf_extent user = mp_elf_code_around(plan->object, table->user);
    uint64_t target, impossible = 0;
    /* Where the cases lie in the function, its end stands for those that cannot happen. */
    for (size_t i = 0; !impossible && (target = mp_table_entry(plan->object, table, i)); i++)
        if (target > user.start && target < user.end)
            impossible = user.end;
    struct mp_chosen *label;
    for (size_t i = 0; (target = mp_table_entry(plan->object, table, i)); i++)
        if (target != impossible && (label = hidden_at(plan, target)))
            label->inbound.is_label = true;
    /* It is handed the table in a register. */
    uint64_t dispatcher = mp_elf_code_around(plan->object, dispatch).start;
    if (!impossible && dispatcher != user.start && (label = hidden_at(plan, dispatcher)))
        label->inbound.is_label = true;
}

/* Whether it leads to the start of any symbol, as few tables of labels do. */
static bool leads_to_symbol(const struct mp_elf_object *object, const struct mp_table *table)
{
    uint64_t target;
    for (size_t i = 0; (target = mp_table_entry(object, table, i)); i++) {
        const struct mp_elf_symbol *symbol = mp_elf_symbol_before(object, target);
        if (symbol && symbol->address == target)
            return true;
    }
    return false;
}

/* `first` to `end` are the uses of one table. */
static void judge_table(const struct mp_plan *plan, const struct mp_table *first,
                        const struct mp_table *end)
{
    struct mp_chosen *lone = first->width ? NULL : hidden_at(plan, first->address);
    if (first->width ? !leads_to_symbol(plan->object, first) : !lone)
        return;
    for (const struct mp_table *use = first; use < end && use - first < USERS_READ; use++) {
        if (lone && use->user - first->address < lone->symbol->size)
            continue;
        uint64_t dispatch = find_dispatch(plan->object, use);
        if (!dispatch)
            continue;
        if (lone)
            lone->inbound.taken_at = use->user;
        else if (holds_labels(plan, use))
            mark_labels(plan, use, dispatch);
        return;
    }
}

bool mp_find_labels(struct mp_plan *plan)
{
    struct mp_tables *tables = &plan->tables;
    if (!mp_find_tables(plan->object, tables))
        return false;
    const struct mp_table *last = tables->by_address + tables->count;
    for (const struct mp_table *first = tables->by_address, *end; first < last; first = end) {
        for (end = first; end < last && end->address == first->address;)
            end++;
        judge_table(plan, first, end);
    }
    return true;
}
