#pragma once

#include <stdint.h>

/* A dump may hold any number, and a cast of one that does not fit is undefined. NAN gives 0. */
static inline uint64_t mp_saturate(double value)
{
    if (value >= 0x1p64)
        return UINT64_MAX;
    return value > 0 ? (uint64_t)value : 0;
}
