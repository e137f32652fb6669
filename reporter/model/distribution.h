/*
 * A weighted distribution of nanoseconds (or of counter values). Any two merge, whichever clocks
 * they came from, and percentiles stay within 0.8%. All zeros is an empty one.
 */
#pragma once

#include "common/memory.h"
#include "common/saturate.h"
#include "dump/section.h"

/* Values within 0.4% of each other share a bin, and `value` is their mean. */
struct mp_bin {
    double value, weight;
};

struct mp_distribution {
    uint64_t count;  /* values measured */
    double weight;   /* values that those stand for: more than `count` under sampling */
    double sum;      /* weighted */
    double min, max; /* meaningless while count is 0 */
    MP_VECTOR(struct mp_bin) bins; /* rising */
};

/* Adds a dump's histogram, its values times `scale`: mp_section_ns(section, 1) for ticks. */
void mp_distribution_add(struct mp_distribution *to, const struct mp_dump_histogram *histogram,
                         double scale, double weight);
/* The same, with `ticks` in all taken off its values, none of which goes below 0. */
void mp_distribution_add_less(struct mp_distribution *to, const struct mp_dump_histogram *histogram,
                              double ticks, double scale, double weight);
void mp_distribution_merge(struct mp_distribution *to, const struct mp_distribution *from);
/* Leaves it empty. */
void mp_distribution_free(struct mp_distribution *distribution);

/* The least value that `percent` of them do not exceed: 0 gives min, 100 max. NAN if empty. */
double mp_percentile(const struct mp_distribution *distribution, double percent);
/* NAN if empty. */
double mp_mean(const struct mp_distribution *distribution);

/* A weight as a number of calls. */
static inline uint64_t mp_round_count(double weight)
{
    return mp_saturate(weight + 0.5);
}
