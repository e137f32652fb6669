/* A thread's random numbers, for sampling. */
#pragma once

#include "profile/state.h"

static inline uint32_t mp_random_bits(struct mp_thread *thread)
{
    uint64_t *random = &thread->sampling.random;
    *random = *random * UINT64_C(6364136223846793005) + 1442695040888963407;
    return *random >> 32;
}

/*
 * -ln(u) for u evenly between 0 and 1, times 2^32. It is as true near 0 as elsewhere, on which the
 * chance of a small block right after a sample depends.
 */
static inline uint64_t mp_random_exponential(struct mp_thread *thread)
{
    const uint64_t one = UINT64_C(1) << 32, ln2 = 2977044472;
    uint32_t bits = mp_random_bits(thread) | 1, halvings = __builtin_clz(bits);
    /* For the m from 1/2 to 1 that is left, -ln(m) = 2 artanh((1 - m) / (1 + m)). */
    uint64_t m = bits << halvings, z = ((one - m) << 32) / (one + m), square = z * z >> 32;
    uint64_t series = one / 7 + square / 9;
    series = one / 5 + (series * square >> 32);
    series = one / 3 + (series * square >> 32);
    series = one + (series * square >> 32);
    return halvings * ln2 + (series * z >> 31);
}
