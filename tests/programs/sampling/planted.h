/* Functions that take as long as they are told to, for each way in which a call can be measured. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define MEASURABLE __attribute__((noinline, used))
#define KEEP(value) __asm__ volatile("" : "+r"(value))

/* An order is a number of nanoseconds to spin for, or with this bit, to sleep for. */
#define ASLEEP (UINT64_C(1) << 40)

static inline uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

/* Returns how long it did take, or 0 for an order of 0. */
static inline uint64_t obey(uint64_t order)
{
    if (!order)
        return 0;
    uint64_t start = now(), end, ns = order & ~ASLEEP;
    if (order & ASLEEP)
        nanosleep(&(struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)}, NULL);
    while ((end = now()) - start < ns)
        continue;
    return end - start;
}

/* In the library. The first two stand in for libc's, behind measure.so's wrappers. */
uint64_t order_pvalloc(uint64_t order);
uint64_t order_trylock(uint64_t order);
uint64_t exported(uint64_t order);
