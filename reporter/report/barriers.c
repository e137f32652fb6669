#include "report/barriers.h"

#include "common/text.h"
#include "common/units.h"
#include "render/table.h"

/* A job has each rank's barriers, and each collective has all ranks. */
enum { MOST_IN_JSON = 100 };

static void add_row(struct mp_table *table, const struct mp_barrier *barrier)
{
    const char *about = barrier->estimated && !isnan(barrier->wait_ns) ? "~" : "";
    char *where = mp_barrier_label(barrier);
    mp_table_row(table, MP_PLAIN);
    mp_table_cell(table, "%s", where);
    mp_table_cell(table, "%zu %s", barrier->arrivals.count,
                  mp_barrier_is_of_ranks(barrier) ? "ranks" : "threads");
    mp_table_cell(table, "%s%s", about, mp_show_ns(barrier->wait_ns).text);
    free(where);
    if (!barrier->stragglers) {
        mp_table_cell(table, "%s", barrier->reason ? "-" : "no one in particular");
        if (barrier->reason)
            mp_table_line(table, MP_DIM, "  not compared: %s", barrier->reason);
        return;
    }
    char *who = mp_stragglers_label(barrier);
    mp_table_cell(table, "%s", who);
    mp_table_style(table, barrier->stands_out ? MP_YELLOW : MP_PLAIN);
    mp_table_cell(table, "%s%s", about, mp_show_ns(barrier->caused_wait_ns).text);
    mp_table_cell(table, "%s", barrier->busy.function ? barrier->busy.function : "-");
    free(who);
}

void mp_barriers_text(FILE *out, const struct mp_barriers *barriers, size_t most)
{
    if (!barriers || !barriers->list.count)
        return;
    struct mp_table *table = mp_table_new();
    mp_table_column(table, "waiting in", MP_LEFT | MP_SPILLS);
    mp_table_column(table, "among", MP_OPTIONAL);
    mp_table_column(table, "wait", MP_RIGHT);
    mp_table_column(table, "came last", MP_LEFT | MP_SHRINKS);
    mp_table_column(table, "wait caused", MP_RIGHT);
    mp_table_column(table, "busy in", MP_LEFT | MP_SHRINKS);
    size_t shown = most ? MP_MIN(most, barriers->list.count) : barriers->list.count;
    for (size_t i = 0; i < shown; i++)
        add_row(table, &barriers->list.items[i]);
    if (shown < barriers->list.count)
        mp_table_line(table, MP_DIM, "... and %zu more; --limit 0 shows all",
                      barriers->list.count - shown);
    mp_print_heading(out, "Barriers: who came last");
    mp_table_print(table, out);
}

static void add_members(json_object *list, const struct mp_barrier *barrier)
{
    MP_EACH (arrivals, barrier->arrivals) {
        json_object *entry = mp_json_object(list, NULL);
        mp_json_count(entry, mp_barrier_is_of_ranks(barrier) ? "rank" : "tid",
                      arrivals->member->id);
        if (arrivals->member->name)
            mp_json_string(entry, "thread", arrivals->member->name);
        mp_json_count(entry, "calls", mp_saturate(round(arrivals->calls)));
        mp_json_number(entry, "wait_ns",
                       arrivals->unseen_ns > arrivals->wait_ns ? NAN : arrivals->wait_ns);
        mp_json_bool(entry, "last",
                     (size_t)(arrivals - barrier->arrivals.items) < barrier->stragglers);
    }
}

static void add_verdict(json_object *entry, const struct mp_barrier *barrier)
{
    bool found = barrier->stragglers, explained = barrier->busy.function;
    char *who = found ? mp_stragglers_label(barrier) : NULL;
    mp_json_string(entry, "last", who);
    free(who);
    mp_json_number(entry, "caused_wait_ns", found ? barrier->caused_wait_ns : NAN);
    mp_json_number(entry, "gain_ns", found ? barrier->gain_ns : NAN);
    mp_json_string(entry, "busy_in", barrier->busy.function);
    mp_json_number(entry, "busy_ns", explained ? barrier->busy.ns : NAN);
    mp_json_number(entry, "typical_busy_ns", explained ? barrier->busy.typical_ns : NAN);
    mp_json_string(entry, "reason", barrier->reason);
}

json_object *mp_barriers_json(json_object *document, const struct mp_barriers *barriers)
{
    static const char *const kinds[] = {[MP_BARRIER_JOB] = "mpi",
                                        [MP_BARRIER_COLLECTIVE] = "mpi_collective",
                                        [MP_BARRIER_PTHREAD] = "pthread",
                                        [MP_BARRIER_OMP] = "omp",
                                        [MP_BARRIER_OMP_REGION] = "omp_region"};
    if (!barriers || !barriers->list.count)
        return document;
    json_object *list = mp_json_array(document, "barriers");
    MP_EACH (barrier, barriers->list) {
        if (barrier - barriers->list.items >= MOST_IN_JSON && barrier->kind != MP_BARRIER_JOB)
            continue;
        json_object *entry = mp_json_object(list, NULL);
        char *label = mp_barrier_label(barrier);
        mp_json_string(entry, "kind", kinds[barrier->kind]);
        mp_json_string(entry, "label", label);
        free(label);
        mp_json_string(entry, "function", barrier->function);
        mp_json_string(entry, "site", barrier->stack->key);
        mp_json_string(entry, "on", barrier->variable);
        if (barrier->pid)
            mp_json_count(entry, "pid", barrier->pid);
        mp_json_number(entry, "wait_ns", barrier->wait_ns);
        mp_json_bool(entry, "estimated", barrier->estimated);
        add_verdict(entry, barrier);
        add_members(mp_json_array(entry, "members"), barrier);
        mp_json_pack_last(list);
    }
    mp_json_count(document, "barrier_count", barriers->list.count);
    return document;
}
