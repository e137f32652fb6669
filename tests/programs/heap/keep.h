/* Keeps the compiler from dropping an allocation, or dropping or merging its function. */
#pragma once

#define SITE static __attribute__((noipa))

static inline void *kept(void *block)
{
    static __thread void *volatile latest;
    latest = block;
    return latest;
}
