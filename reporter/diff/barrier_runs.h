/* The barriers of a set of runs, lined up by names that a rebuild leaves as they are. */
#pragma once

#include "diff/noise.h"
#include "model/barriers.h"

/* All the barriers of one side that go by one name. */
struct mp_barrier_series {
    char *name;
    mp_sample waits;    /* of each run that has it, if known there */
    mp_strings lasts;   /* who came last in each run that has it, in words */
    const char *reason; /* why a run's members were not compared, or NULL */
    bool estimated;
    double run_wait_ns; /* of the run being added */
    bool in_run;
    UT_hash_handle hh;
};

/* Start from all zeros. Add sections, line up, read, and release. */
struct mp_barrier_runs {
    MP_VECTOR(struct mp_barriers *) gathered; /* one a run, until they are lined up */
    struct mp_barrier_series *series;         /* a table, by name */
};

/* Lining up labels every stack that the symbolizer has given out. */
void mp_barrier_runs_add(struct mp_barrier_runs *runs, struct mp_symbolizer *symbolizer, size_t run,
                         const struct mp_section *section);
void mp_barrier_runs_line_up(struct mp_barrier_runs *runs);
void mp_barrier_runs_release(struct mp_barrier_runs *runs);

/* NULL if there is none. */
struct mp_barrier_series *mp_barrier_series_find(const struct mp_barrier_runs *runs,
                                                 const char *name);
/* What more than half the runs say of who came last, or "varies". NULL for NULL. */
const char *mp_usual_last(const struct mp_barrier_series *series);
