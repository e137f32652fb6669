/*
 * The bucket layout of every histogram: HdrHistogram's for two significant digits. Values under
 * 256 are exact; above, each doubling has 128 buckets, so a bucket is under 0.8% wide.
 */
#pragma once

#include <stdint.h>

enum {
    MP_BUCKET_BITS = 7,
    MP_BUCKETS_PER_OCTAVE = 1 << MP_BUCKET_BITS,
    /*
     * Values from 2^48 (a day or more of ticks) share the last bucket; sums and maxima are exact.
     */
    MP_VALUE_BITS = 48,
    MP_OCTAVES = MP_VALUE_BITS - MP_BUCKET_BITS + 1,
    MP_BUCKETS = MP_OCTAVES * MP_BUCKETS_PER_OCTAVE,
    /* Histograms over time join this many neighbours: eight to a doubling. */
    MP_COARSE_WIDTH = 16,
    MP_COARSE_PER_OCTAVE = MP_BUCKETS_PER_OCTAVE / MP_COARSE_WIDTH,
};

#define MP_LARGEST_VALUE ((UINT64_C(1) << MP_VALUE_BITS) - 1)

/* Index in a layout with 2^bits steps to a doubling. */
static inline uint32_t mp_log_linear_index(uint64_t value, unsigned bits)
{
    unsigned shift = (63 ^ __builtin_clzll(value | UINT64_C(1) << bits)) - bits;
    return (shift << bits) + (uint32_t)(value >> shift);
}

static inline uint64_t mp_log_linear_lowest(uint32_t index, unsigned bits)
{
    unsigned shift = index >> bits ? (index >> bits) - 1 : 0;
    return (uint64_t)(index - (shift << bits)) << shift;
}

static inline uint32_t mp_bucket_of(uint64_t value)
{
    return mp_log_linear_index(value < MP_LARGEST_VALUE ? value : MP_LARGEST_VALUE, MP_BUCKET_BITS);
}

static inline uint64_t mp_bucket_lowest(uint32_t bucket)
{
    return mp_log_linear_lowest(bucket, MP_BUCKET_BITS);
}

static inline uint64_t mp_bucket_highest(uint32_t bucket)
{
    return mp_bucket_lowest(bucket + 1) - 1;
}

/* Class c holds sizes above 2^(c-1), up to 2^c; the first, 4, holds 0 to 16. */
static inline uint32_t mp_size_class(uint64_t size)
{
    return 1 + (63 ^ __builtin_clzll((size - (size != 0)) | 15));
}
