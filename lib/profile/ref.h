/* What every part of the live state is made of. */
#pragma once

#include <stdint.h>

/* An offset from the start of the state. 0 is none. */
typedef uint32_t mp_ref;

/* Every record starts a cache line, so that no two owners share one. */
enum { MP_LINE = 64 };

/* A call that has ended. */
struct mp_record {
    uint64_t start, duration, argument;
    mp_ref cell;
    uint32_t turn; /* written last, and tells which lap of the ring this is */
};
