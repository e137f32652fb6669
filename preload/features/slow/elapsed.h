/* The time between two ticks, or 0 if they are in the wrong order. */
#pragma once

#include "probe/overhead.h"
#include "runtime/clock.h"

static inline uint64_t mp_ns_between(uint64_t earlier, uint64_t later)
{
    return mp_ns_of_ticks(mp_excess(later, earlier));
}

static inline uint64_t mp_ms_between(uint64_t earlier, uint64_t later)
{
    return mp_ns_between(earlier, later) / 1000000;
}
