/* A histogram in the live state: a tree of cache lines, each allocated on first use. */
#pragma once

#include "profile/buckets.h"
#include "profile/ref.h"

/* A doubling of a histogram. */
struct mp_octave {
    mp_ref leaves[MP_COARSE_PER_OCTAVE];   /* each uint32_t[MP_COARSE_WIDTH] */
    uint32_t recent[MP_COARSE_PER_OCTAVE]; /* per leaf, what the timeline does not have yet */
};

enum { MP_DENSE_VALUES = 2 * MP_BUCKETS_PER_OCTAVE };

/* For a busy histogram: further counts of the values that are their own buckets, one load away. */
struct mp_dense {
    uint32_t counts[MP_DENSE_VALUES];
    uint32_t flushed[MP_DENSE_VALUES / MP_COARSE_WIDTH]; /* what the timeline has of them */
};

/* Modulo 2^32, as `flushed` is. */
static inline uint32_t mp_dense_total(const struct mp_dense *dense, uint32_t coarse)
{
    uint32_t total = 0;
    for (uint32_t i = 0; i < MP_COARSE_WIDTH; i++)
        total += dense->counts[coarse * MP_COARSE_WIDTH + i];
    return total;
}

struct mp_histogram {
    uint64_t sum, min, max;
    mp_ref dense;
    mp_ref carry; /* a histogram in which each count stands for 2^32 */
    mp_ref octaves[MP_OCTAVES];
};
