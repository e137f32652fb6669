/* Bounds on the length of calls, from clock readings inside them and around them. */
#pragma once

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#ifdef __cplusplus
#define MEASURED extern "C" __attribute__((noinline))
#else
#define MEASURED __attribute__((noinline))
#endif

static long long inside_ns, outside_ns;

static inline long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline void work_inside(void)
{
    inside_ns -= now_ns();
    usleep(3000);
    inside_ns += now_ns();
}

static inline void before_call(void)
{
    outside_ns -= now_ns();
}

/* Then takes long enough to show up a call that is ended late. */
static inline void after_call(void)
{
    outside_ns += now_ns();
    usleep(10000);
}

static inline void print_bounds(void)
{
    printf("%lld %lld\n", inside_ns, outside_ns);
}
