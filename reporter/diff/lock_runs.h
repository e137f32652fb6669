/* The locks of two sets of runs, lined up by names that a rebuild leaves as they are. */
#pragma once

#include "blame/locks.h"
#include "diff/noise.h"

enum mp_lock_measure { MP_LOCK_WAIT, MP_LOCK_GAIN, MP_LOCK_BUSY, MP_LOCK_SLOW, MP_LOCK_MEASURES };

/* All the locks of one side that go by one name. */
struct mp_lock_series {
    char *key, *name, *kind;
    mp_sample samples[MP_LOCK_MEASURES];
    size_t runs;        /* that have it */
    size_t instances;   /* the most in one run */
    const char *reason; /* why figures are missing, or NULL */
    bool busy_estimated, busy_at_most;
    /* Of the run being added. */
    struct mp_lock_sum {
        size_t entries, waited_entries, instances;
        double figures[MP_LOCK_MEASURES], stalled_ns;
        bool releases_unseen, busy_unknown;
    } run;
    UT_hash_handle hh;
};

struct mp_lock_runs {
    /* Their own, since finishing them labels every stack that it has given out. */
    struct mp_symbolizer *symbolizer;
    MP_VECTOR(struct mp_locks *) gathered; /* one a run, until they are lined up */
    struct mp_lock_series *series;         /* a table, by key */
    double run_ns;                         /* the median */
    char *doubt;                           /* why its names may not be the other side's, or NULL */
};

/* Set `symbolizer`, which they take over, in otherwise zeroed ones. */
void mp_lock_runs_add(struct mp_lock_runs *runs, size_t run, const struct mp_section *section);
void mp_lock_runs_line_up(struct mp_lock_runs *before, struct mp_lock_runs *after);
void mp_lock_runs_release(struct mp_lock_runs *runs);

/* NULL if there is none. */
struct mp_lock_series *mp_lock_series_find(const struct mp_lock_runs *runs, const char *key);
