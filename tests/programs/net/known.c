/*
 * known SCENARIO ROUNDS OWN_STEPS INNER_STEPS: prints what its functions take when nothing measures
 * them. Each has a twin that is not measured, and the two take turns so that both meet the same
 * machine.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#define OPAQUE __attribute__((noipa, aligned(64)))

#ifndef CALLS
#define CALLS 200
#endif
enum { LEVELS = 20 };

typedef unsigned long value;

static long own_steps, inner_steps;
static pthread_mutex_t known_lock = PTHREAD_MUTEX_INITIALIZER;
static void *(*libc_malloc)(size_t);
static void (*libc_free)(void *);

/*
 * A step waits for the last, which leaves the processor room to run a probe alongside. With -DWIDE
 * it has work for all of the processor instead.
 */
static inline __attribute__((always_inline)) value step(value x, long steps)
{
    for (long i = 0; i < steps; i++) {
#ifdef WIDE
#pragma GCC unroll 12
        for (int j = 1; j <= 12; j++) {
            value other = x ^ j;
            __asm__ volatile("" : : "r"(other));
        }
#else
        x = x * 6364136223846793005UL + 1;
#endif
        __asm__ volatile("" : "+r"(x));
    }
    return x;
}

#define FUNCTIONS(prefix, allocate, release, lock, unlock)   \
    OPAQUE value prefix##inner(value x)                      \
    {                                                        \
        return step(x, inner_steps);                         \
    }                                                        \
    OPAQUE value prefix##outer(value x)                      \
    {                                                        \
        for (int i = 0; i < CALLS; i++)                      \
            x = prefix##inner(step(x, own_steps));           \
        return x;                                            \
    }                                                        \
    OPAQUE value prefix##descend(value x, int levels)        \
    {                                                        \
        x = levels > 1 ? prefix##descend(x, levels - 1) : x; \
        return step(x, own_steps);                           \
    }                                                        \
    OPAQUE value prefix##recursion(value x)                  \
    {                                                        \
        for (int i = 0; i < CALLS / LEVELS; i++)             \
            x = prefix##descend(x, LEVELS);                  \
        return x;                                            \
    }                                                        \
    OPAQUE value prefix##allocation(value x)                 \
    {                                                        \
        for (int i = 0; i < CALLS / 2; i++) {                \
            release(allocate(32));                           \
            x = step(x, 2 * own_steps);                      \
        }                                                    \
        return x;                                            \
    }                                                        \
    OPAQUE value prefix##holding(value x)                    \
    {                                                        \
        for (int i = 0; i < CALLS / 4; i++) {                \
            lock;                                            \
            release(allocate(32));                           \
            x = step(x, 4 * own_steps);                      \
            unlock;                                          \
        }                                                    \
        return x;                                            \
    }

FUNCTIONS(measured_, malloc, free, pthread_mutex_lock(&known_lock),
          pthread_mutex_unlock(&known_lock))
FUNCTIONS(twin_, libc_malloc, libc_free, (void)0, (void)0)

OPAQUE static value twin_inner_alone(value x)
{
    for (int i = 0; i < CALLS; i++)
        x = twin_inner(x);
    return x;
}

static long long time_ns(value (*function)(value))
{
    struct timespec from, to;
    clock_gettime(CLOCK_MONOTONIC_RAW, &from);
    function(1);
    clock_gettime(CLOCK_MONOTONIC_RAW, &to);
    return (to.tv_sec - from.tv_sec) * 1000000000LL + to.tv_nsec - from.tv_nsec;
}

static long switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw + usage.ru_nvcsw;
}

static const struct scenario {
    const char *name;
    value (*measured)(value), (*twin)(value);
} scenarios[] = {{"outer", measured_outer, twin_outer},
                 {"recursion", measured_recursion, twin_recursion},
                 {"allocation", measured_allocation, twin_allocation},
                 {"holding", measured_holding, twin_holding},
                 {0}};

int main(int argc, char **argv)
{
    const struct scenario *scenario = scenarios;
    while (argc == 5 && scenario->name && strcmp(scenario->name, argv[1]) != 0)
        scenario++;
    if (argc != 5 || !scenario->name)
        return 2;
    long rounds = strtol(argv[2], NULL, 10);
    own_steps = strtol(argv[3], NULL, 10);
    inner_steps = strtol(argv[4], NULL, 10);
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    libc_malloc = (void *(*)(size_t))dlsym(libc, "malloc");
    libc_free = (void (*)(void *))dlsym(libc, "free");

    long long total_ns = 0, inner_ns = 0;
    long switched = switches();
    for (long round = 0; round < rounds; round++) {
        total_ns += time_ns(scenario->twin);
        inner_ns += inner_steps ? time_ns(twin_inner_alone) : 0;
        scenario->measured(1);
    }
    printf("%lld %lld %ld\n", total_ns, inner_ns, switches() - switched);
    return 0;
}
