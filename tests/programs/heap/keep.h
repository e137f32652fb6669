/* Keeps the compiler from dropping an allocation, or the frame of the function that made it. */
#pragma once

#define SITE static __attribute__((noinline))

static inline void *kept(void *block)
{
    static __thread void *volatile latest;
    latest = block;
    return latest;
}
