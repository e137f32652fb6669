/* How unevenly the ranks of a job share a function's time. */
#pragma once

#include "model/barriers.h"
#include "model/profile.h"

struct mp_imbalance {
    const struct mp_measured *function;
    size_t untimed_ranks; /* that called it and have no total, so are left out of the rest */
    /* Of the ranks' totals, no calls counting as 0. NAN if fewer than two have one. */
    double min_ns, median_ns, mean_ns, max_ns;
    int64_t max_rank;                         /* then -1 */
    MP_VECTOR(struct mp_rank_share) outliers; /* the furthest from the median first */
};

struct mp_imbalances {
    size_t ranks;
    struct mp_imbalance *items; /* in the order of the profile's functions */
    size_t count;
};

#define MP_WHY_RANKS_LACK_TOTALS "sampling picked none of their calls, or none was timed"

/* Adds the row's calls to the share of the section's rank, if it has one. */
void mp_add_to_rank(struct mp_measured *function, const struct mp_section *section,
                    const struct mp_dump_row *row);

/* Empty with fewer than two ranks, and in a window. */
struct mp_imbalances mp_find_imbalances(const struct mp_profile *profile);
/* Whether the other ranks wait for this one. */
bool mp_rank_is_straggler(const struct mp_profile *profile, int64_t rank);
void mp_imbalances_free(struct mp_imbalances *imbalances);
