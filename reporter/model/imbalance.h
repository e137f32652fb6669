/* How unevenly the ranks of a job share a function's time. */
#pragma once

#include "model/barriers.h"
#include "model/profile.h"

struct mp_imbalance {
    const struct mp_measured *function;
    double min_ns, median_ns, mean_ns, max_ns; /* of the ranks' totals; no calls count as 0 */
    int64_t max_rank;
    MP_VECTOR(struct mp_rank_share) outliers; /* the furthest from the median first */
};

struct mp_imbalances {
    size_t ranks;
    struct mp_imbalance *items; /* in the order of the profile's functions */
    size_t count;
};

/* Empty with fewer than two ranks, and in a window. */
struct mp_imbalances mp_find_imbalances(const struct mp_profile *profile);
/* Whether the other ranks wait for this one. */
bool mp_rank_is_straggler(const struct mp_profile *profile, int64_t rank);
void mp_imbalances_free(struct mp_imbalances *imbalances);
