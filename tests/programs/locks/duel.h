/* guilty() holds a lock for HOLD_MS while victim() waits for it, whatever kind of lock that is. */
#pragma once

#include "../blame/planted.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { HOLD_MS = 100, ROUNDS = 3 };

/* Where threads and processes alike can meet. */
struct arena {
    atomic_int step;
    long waited_ns; /* by the victim's own clock, in all rounds */
    _Alignas(64) char lock[128], condition[64];
};

static inline void await_step(struct arena *arena, int step)
{
    while (arena->step < step)
        usleep(200);
}

static inline struct arena *shared_arena(int fd)
{
    struct arena *arena = mmap(NULL, sizeof *arena, PROT_READ | PROT_WRITE,
                               MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    CHECK(arena != MAP_FAILED);
    return arena;
}

static inline void reap(void)
{
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
}

/* `take`, `take_too` and `give` are statements on `arena->lock`. */
#define DUEL(name, take, take_too, give)               \
    PLANTED static void *guilty_##name(void *argument) \
    {                                                  \
        struct arena *arena = argument;                \
        for (int round = 0; round < ROUNDS; round++) { \
            await_step(arena, 3 * round);              \
            take;                                      \
            arena->step++;                             \
            await_step(arena, 3 * round + 2);          \
            sleep_ms(HOLD_MS);                         \
            give;                                      \
        }                                              \
        return NULL;                                   \
    }                                                  \
    PLANTED static void *victim_##name(void *argument) \
    {                                                  \
        struct arena *arena = argument;                \
        for (int round = 0; round < ROUNDS; round++) { \
            await_step(arena, 3 * round + 1);          \
            arena->step++;                             \
            long asked = now_ns();                     \
            take_too;                                  \
            arena->waited_ns += now_ns() - asked;      \
            give;                                      \
            arena->step++;                             \
        }                                              \
        return NULL;                                   \
    }
