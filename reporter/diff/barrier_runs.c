#include "diff/barrier_runs.h"

#include "diff/matching.h"

void mp_barrier_runs_add(struct mp_barrier_runs *runs, struct mp_symbolizer *symbolizer, size_t run,
                         const struct mp_section *section)
{
    while (runs->gathered.count <= run) {
        struct mp_barriers *barriers = *MP_PUSH(runs->gathered) = mp_barriers_new(symbolizer);
        /* Or one whose imbalance was mended would be missing. */
        barriers->least_wait_ns = 0;
    }
    mp_barriers_add(runs->gathered.items[run], section);
}

static char *lasting_name(const struct mp_barrier *barrier)
{
    if (barrier->kind == MP_BARRIER_JOB)
        return mp_strdup("MPI, in all");
    char *place = barrier->variable ? mp_lasting_variable_name(barrier->variable)
                                    : mp_lasting_site_name(barrier->stack, false);
    char *name = barrier->variable ? mp_sprintf("%s(%s)", barrier->function, place)
                 : barrier->kind == MP_BARRIER_OMP_REGION
                     ? mp_sprintf("the end of the parallel region in %s", place)
                     : mp_sprintf("%s from %s", barrier->function, place);
    free(place);
    return name;
}

/* Thread ids differ in every run. */
static char *lasting_last(const struct mp_barrier *barrier)
{
    if (!barrier->stragglers)
        return mp_strdup(barrier->reason ? "not compared" : "no one in particular");
    if (mp_barrier_is_of_ranks(barrier))
        return mp_stragglers_label(barrier);
    if (barrier->stragglers > 1)
        return mp_sprintf("%zu threads", barrier->stragglers);
    const char *name = barrier->arrivals.items->member->name;
    return *name ? mp_sprintf("a thread (%s)", name) : mp_strdup("a thread");
}

struct mp_barrier_series *mp_barrier_series_find(const struct mp_barrier_runs *runs,
                                                 const char *name)
{
    struct mp_barrier_series *series;
    HASH_FIND_STR(runs->series, name, series);
    return series;
}

static void add_barrier(struct mp_barrier_runs *runs, const struct mp_barrier *barrier)
{
    char *name = lasting_name(barrier);
    struct mp_barrier_series *series = mp_barrier_series_find(runs, name);
    if (series) {
        free(name);
    } else {
        series = mp_allocate(1, sizeof *series);
        series->name = name;
        HASH_ADD_KEYPTR(hh, runs->series, name, strlen(name), series);
    }
    /* The gravest comes first. */
    if (!series->in_run)
        *MP_PUSH(series->lasts) = lasting_last(barrier);
    series->in_run = true;
    series->run_wait_ns += barrier->wait_ns;
    series->estimated |= barrier->estimated;
    series->reason = series->reason ? series->reason : barrier->reason;
}

void mp_barrier_runs_line_up(struct mp_barrier_runs *runs)
{
    MP_EACH (barriers, runs->gathered) {
        mp_barriers_finish(*barriers);
        MP_EACH (barrier, (*barriers)->list)
            add_barrier(runs, barrier);
        for (struct mp_barrier_series *series = runs->series; series; series = series->hh.next) {
            if (series->in_run && isfinite(series->run_wait_ns))
                *MP_PUSH(series->waits) = series->run_wait_ns;
            series->in_run = false;
            series->run_wait_ns = 0;
        }
        mp_barriers_free(*barriers);
    }
    runs->gathered.count = 0;
}

const char *mp_usual_last(const struct mp_barrier_series *series)
{
    if (!series)
        return NULL;
    MP_EACH (last, series->lasts) {
        size_t same = 0;
        MP_EACH (other, series->lasts)
            same += !strcmp(*last, *other);
        if (2 * same > series->lasts.count)
            return *last;
    }
    return "varies";
}

void mp_barrier_runs_release(struct mp_barrier_runs *runs)
{
    for (struct mp_barrier_series *series = runs->series; series; series = series->hh.next) {
        free(series->name);
        free(series->waits.items);
        mp_strings_free(&series->lasts);
    }
    MP_FREE_TABLE(runs->series);
    free(runs->gathered.items);
}
