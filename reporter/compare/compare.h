/* One command under several allocators. See docs/compare.md. */
#pragma once

#include "diff/diff.h"

/* What is taken from the runs without the probe. */
enum mp_cost { MP_WALL, MP_CPU, MP_PEAK_MEMORY, MP_COST_COUNT };

struct mp_candidate {
    char *label;         /* as given, with its settings */
    char *library;       /* as the loader found it; NULL for glibc's own */
    mp_strings settings; /* NAME=value */
    mp_sample costs[MP_COST_COUNT];
    struct mp_runs *probed;
    struct mp_figure changes[MP_COST_COUNT]; /* from the first candidate */
    bool in_effect;                          /* its malloc, and no other, was called */
};

struct mp_comparison {
    char *const *command;
    size_t repeats;
    MP_VECTOR(struct mp_candidate) candidates;
    mp_strings verdicts, notes;
};

/* "jemalloc", "./libmine.so" or "glibc GLIBC_TUNABLES=...". Exits if it cannot be loaded. */
void mp_add_candidate(struct mp_comparison *comparison, const char *text);
/* Those of the well-known allocators that are installed. */
void mp_add_default_candidates(struct mp_comparison *comparison);

/* Fills in `costs` and `probed`. Exits if the command fails or is interrupted. */
void mp_run_trials(struct mp_comparison *comparison);

/* Fills in the rest. */
void mp_judge_candidates(struct mp_comparison *comparison);
void mp_comparison_free(struct mp_comparison *comparison);

struct mp_allocator_totals {
    double allocations, frees;
    struct mp_net time;
    bool estimated, counts_estimated;
};

/* Under sampling, which of its calls another allocator function made is an estimate. */
static inline bool mp_direct_calls_are_estimated(const struct mp_stats *stats)
{
    return stats->shared_calls > 0 || (stats->estimated && stats->forwarded > 0);
}

/* Medians over the probed runs, in which the malloc inside a `new` is not counted again; or NAN. */
struct mp_allocator_totals mp_allocator_totals(const struct mp_candidate *candidate);

/* What the program asked for, from the probed runs, against what the others had resident. */
struct mp_footprint {
    double asked_bytes, error_bytes; /* the heap's peak; NAN if it is not known */
    double resident_per_asked;
    bool estimated;
};

struct mp_footprint mp_footprint_of(const struct mp_candidate *candidate);

const char *mp_cost_name(enum mp_cost cost);
struct mp_shown mp_show_cost(enum mp_cost cost, double value);

/* The functions or parts of a table, by size, role and then calls. Free its items. */
typedef MP_VECTOR(struct mp_series *) mp_series_list;
mp_series_list mp_series_in_order(struct mp_series *table);

void mp_comparison_print(struct mp_prose prose, const struct mp_comparison *comparison);
json_object *mp_comparison_json(const struct mp_comparison *comparison);
