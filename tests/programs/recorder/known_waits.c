/*
 * To preload after measure.so: a pvalloc that takes as many nanoseconds as it is asked for bytes.
 */
#include <stddef.h>
#include <stdint.h>
#include <time.h>

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

/* Returns how long it did take. */
void *pvalloc(size_t ns)
{
    uint64_t start = now(), end;
    while ((end = now()) - start < ns)
        continue;
    return (void *)(end - start);
}
