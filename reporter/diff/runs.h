/* Several runs of one program, lined up by the names of functions and call sites. */
#pragma once

#include "blame/inversions.h"
#include "diff/barrier_runs.h"
#include "diff/heap_runs.h"
#include "diff/lock_runs.h"
#include "diff/noise.h"
#include "model/profile.h"

/* A function, whichever object defines it unless a run has several, or a row of its breakdown. */
struct mp_series {
    char *name, *readable;
    char *key;    /* the name, with what tells it from namesakes */
    char *object; /* the first that defines it; NULL for a part */
    uint64_t size_class;
    enum mp_role role;
    bool listed_if_called; /* so a dump that lacks it says that it was never called */
    struct mp_stats pooled;
    mp_sample samples[MP_MEASURE_COUNT];
    mp_sample net_samples[MP_MAXIMUM + 1]; /* from MP_MINIMUM on: the same without the probes */
    mp_sample direct_calls;
    size_t unpicked_runs;    /* in which sampling picked none of its calls, and so gave no total */
    struct mp_series *parts; /* a table, by name */
    struct mp_stats run;     /* of the run being added */
    UT_hash_handle hh;
};

/* Whether the measure is a total over the calls, their number included, and not one call's time. */
static inline bool mp_measure_is_sum(enum mp_measure measure)
{
    return measure < MP_MINIMUM || measure > MP_MAXIMUM;
}

struct mp_runs {
    char *path;
    size_t count;
    struct mp_series *functions; /* a table, by name */
    char *patterns;              /* MONITORPROF_FUNCTIONS of the first process */
    mp_strings allocators;       /* the objects whose malloc was called */
    mp_strings notes;            /* on how names were matched */
    mp_strings partly_measured;  /* sentences on that, for the first run that has any */
    bool steered;                /* `ctl` added or removed functions, so `patterns` is not all */
    size_t incomplete;           /* processes that were killed or still running */
    struct mp_inversions inversions; /* these three only for the sides of a diff */
    struct mp_lock_runs locks;
    struct mp_barrier_runs barriers; /* with the locks' symbolizer */
    struct mp_heap_runs heap;        /* its lines too only for those */
    struct mp_rates rates;
    mp_sample allocations, frees, allocator_ns, allocator_error_ns; /* each counted once; net */
    double probe_ns; /* the median over the runs, or NAN */
};

/*
 * Reads a file as one run and a folder as many. `options` may ask for callers or for sizes, which
 * become the parts, and must have a symbolizer. Warns and exits as mp_visit_or_die() does.
 */
struct mp_runs *mp_runs_load_or_die(char *path, const struct mp_profile_options *options);
/* The same for the two sides of a diff, whose functions and callers get matching names. */
void mp_sides_load_or_die(char *const paths[2], const struct mp_profile_options *options,
                          struct mp_runs *sides[2]);
void mp_runs_free(struct mp_runs *runs); /* accepts NULL */

/* NULL if there is none. */
struct mp_series *mp_series_find(struct mp_series *table, const char *key);
