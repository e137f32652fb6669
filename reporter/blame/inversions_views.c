#include "blame/inversions.h"

#include "blame/json_parts.h"
#include "common/terminal.h"
#include "common/text.h"
#include "render/table.h"

#include <inttypes.h>

enum { EDGES_IN_SENTENCE = 3 };

static const struct mp_order_edge *after(const struct mp_lock_cycle *cycle,
                                         const struct mp_order_edge *edge)
{
    return &cycle->edges.items[(edge - cycle->edges.items + 1) % cycle->edges.count];
}

/* Locks of one origin have one name, so their addresses must tell them apart. */
static char *label_of(const struct mp_lock_cycle *cycle, const struct mp_order_edge *edge)
{
    MP_EACH (other, cycle->edges)
        if (other != edge && !strcmp(other->lock, edge->lock))
            return mp_sprintf("%s at 0x%" PRIx64, edge->lock, edge->address);
    return mp_strdup(edge->lock);
}

static size_t count_cycles(const struct mp_inversions *inversions, bool uncertain)
{
    size_t count = 0;
    MP_EACH_CYCLE (cycle, inversions)
        count += !!cycle->doubt == uncertain;
    return count;
}

static void add_acquisition(struct mp_table *table, const char *verb, char *label,
                            const struct mp_acquisition *acquisition)
{
    mp_table_cell(table, "%s", verb);
    mp_table_cell(table, "%s%s", label, acquisition->shared ? " [reader]" : "");
    mp_table_cell(table, "%s", acquisition->site);
    free(label);
}

static void print_cycle(FILE *out, const struct mp_lock_cycle *cycle)
{
    char *where = cycle->processes > 1 ? mp_sprintf(", in %" PRIu64 " processes", cycle->processes)
                                       : mp_strdup("");
    mp_print_heading(
        out, "%s of %zu locks%s%s", cycle->doubt ? "Uncertain inversion" : "Lock order inversion",
        cycle->edges.count, where, cycle->doubt ? "" : ": these can deadlock if they run at once");
    free(where);
    struct mp_table *table = mp_table_new();
    mp_table_column(table, "  thread", MP_LEFT);
    mp_table_column(table, "", MP_LEFT);
    mp_table_column(table, "lock", MP_LEFT | MP_SHRINKS);
    mp_table_column(table, "taken in", MP_LEFT | MP_SHRINKS);
    MP_EACH (edge, cycle->edges) {
        mp_table_row(table, MP_PLAIN);
        mp_table_cell(table, "  %" PRIu64 " %s", edge->tid, edge->thread ? edge->thread : "");
        add_acquisition(table, "held", label_of(cycle, edge), &edge->held);
        mp_table_row(table, MP_PLAIN);
        mp_table_cell(table, "%s", "");
        add_acquisition(table, "took", label_of(cycle, after(cycle, edge)), &edge->taken);
    }
    mp_table_print(table, out);
    if (cycle->doubt)
        mp_print_wrapped(out, 2, "  It may be none: %s.", cycle->doubt);
    if (cycle->advice)
        mp_print_wrapped(out, 2, "  %s", cycle->advice);
}

static void print_cycles(FILE *out, const struct mp_inversions *inversions, bool uncertain,
                         size_t most)
{
    size_t count = 0;
    MP_EACH_CYCLE (cycle, inversions)
        if (!!cycle->doubt == uncertain && (count++ < most || !most))
            print_cycle(out, cycle);
    if (most && count > most)
        fprintf(out, "... and %zu more; --limit 0 shows all\n", count - most);
}

void mp_inversions_text(FILE *out, const struct mp_inversions *inversions, size_t most)
{
    print_cycles(out, inversions, false, most);
    print_cycles(out, inversions, true, most);
}

char *mp_cycle_sentence(const struct mp_lock_cycle *cycle)
{
    char *text = NULL;
    size_t count = cycle->edges.count, shown = MP_MIN(count, (size_t)EDGES_IN_SENTENCE);
    for (size_t i = 0; i < shown; i++) {
        const struct mp_order_edge *edge = &cycle->edges.items[i];
        char *outer = label_of(cycle, edge), *inner = label_of(cycle, after(cycle, edge));
        mp_append(&text, "%s%s takes %s while holding %s",
                  !i              ? ""
                  : i + 1 < count ? ", "
                                  : ", and ",
                  edge->taken.site, inner, outer);
        free(outer);
        free(inner);
    }
    if (shown < count)
        mp_append(&text, ", and so on round %zu locks", count);
    return text;
}

char *mp_inversions_finding(const struct mp_inversions *inversions)
{
    MP_EACH_CYCLE (cycle, inversions) {
        if (cycle->doubt)
            continue;
        char *sentence = mp_cycle_sentence(cycle);
        char *text = mp_sprintf("Locks are taken in an order that can deadlock: %s.", sentence);
        free(sentence);
        size_t others = count_cycles(inversions, false) - 1;
        if (others)
            mp_append(&text, " There %s %zu more such inversion%s.", others > 1 ? "are" : "is",
                      others, others > 1 ? "s" : "");
        return text;
    }
    return NULL;
}

void mp_inversions_brief(FILE *out, const struct mp_inversions *inversions)
{
    char *text = mp_inversions_finding(inversions);
    if (text)
        mp_print_wrapped(out, 2, "%s", text);
    free(text);
}

static void add_side(json_object *parent, const char *key, const struct mp_order_edge *lock,
                     const struct mp_acquisition *acquisition)
{
    json_object *object = mp_json_object(parent, key);
    mp_json_string(object, "lock", lock->lock);
    mp_json_string(object, "kind", lock->kind);
    mp_json_address(object, "address", lock->address);
    mp_json_string(object, "caller", acquisition->caller);
    mp_json_string(object, "site", acquisition->site);
    mp_json_bool(object, "shared", acquisition->shared);
}

void mp_cycle_json(json_object *list, const struct mp_lock_cycle *cycle)
{
    json_object *object = mp_json_object(list, NULL), *locks = mp_json_array(object, "locks");
    mp_json_number(object, "pid", cycle->pid ? (double)cycle->pid : NAN);
    mp_json_count(object, "processes", cycle->processes);
    if (cycle->doubt)
        mp_json_string(object, "reason", cycle->doubt);
    json_object *edges = mp_json_array(object, "edges");
    MP_EACH (edge, cycle->edges) {
        mp_json_string(locks, NULL, edge->lock);
        json_object *item = mp_json_object(edges, NULL);
        mp_json_count(item, "tid", edge->tid);
        mp_json_string(item, "thread", edge->thread);
        add_side(item, "outer", edge, &edge->held);
        add_side(item, "inner", after(cycle, edge), &edge->taken);
    }
}

void mp_inversions_json(json_object *document, const struct mp_inversions *inversions)
{
    static const char *const keys[] = {"inversions", "uncertain_inversions"};
    for (size_t uncertain = 0; uncertain < MP_COUNT(keys); uncertain++) {
        if (!inversions->checked) {
            mp_json_string(document, keys[uncertain], NULL);
            continue;
        }
        json_object *list = mp_json_array(document, keys[uncertain]);
        MP_EACH_CYCLE (cycle, inversions)
            if (!!cycle->doubt == uncertain)
                mp_cycle_json(list, cycle);
    }
}

void mp_inversions_caveat(mp_strings *caveats, const struct mp_inversions *inversions)
{
    if (inversions->unchecked)
        *MP_PUSH(*caveats) = mp_sprintf(
            "The lock order was not checked%s: MONITORPROF_LOCK_ORDER was off, or an earlier "
            "release made the recording.",
            inversions->checked ? " in every process" : "");
}
