/*
 * Locks that several processes use. A run keeps their queues in one file, which its processes map.
 * A lock has a queue there only while some thread holds or wants it; all results stay in the
 * states.
 */
#pragma once

#include "runtime/context.h"

struct mp_shared_queue {
    _Alignas(MP_LINE) struct mp_users users;
    struct mp_queue queue;
    uint64_t woken_at; /* when a holder of the mutex first woke threads that need it back */
};

/* Set by the lifecycle. It writes up to PATH_MAX bytes, and returns false if they would not do. */
extern MP_HIDDEN bool (*mp_name_shared_queues)(char *path);

extern MP_HIDDEN bool mp_has_shared_mutexes;

/* Once set, it stays mapped to something: a thread may be using it as the process ends. */
extern MP_HIDDEN struct mp_shared_queue *mp_shared_queues;

/* See mp_shared_identity(). Most of glibc's locks say themselves that they are private. */
uint64_t mp_identity_if_shared(uint64_t key, enum mp_lock_kind kind);

/* Gives a record that identity, which may be 0. */
void mp_share_lock(struct mp_lock *lock, uint64_t key, uint64_t identity);

/* Each is added to mp_users.word. */
enum { MP_ONE_READER = 1, MP_ONE_WRITER = 1 << 16 };

/*
 * Adds the caller to a lock's users, and stores who was there before. Returns NULL if there is no
 * file, or another lock has the place.
 */
struct mp_shared_queue *mp_join_shared_queue(uint64_t identity, uint32_t one, uint32_t *others);

/* NULL unless the lock has users. */
struct mp_shared_queue *mp_find_shared_queue(uint64_t identity);

/* How many of those that `one` counts there are in mp_users.word. */
MP_INLINE uint32_t mp_count_users(uint64_t word, uint32_t one)
{
    return (uint16_t)(one == MP_ONE_WRITER ? word >> 16 : word);
}

/* For any lock's users. Returns who was there before. */
MP_INLINE uint32_t mp_join_users(struct mp_users *users, uint32_t one)
{
    uint64_t word = mp_load(&users->word);
    while (mp_count_users(word, one) < UINT16_MAX &&
           !mp_compare_exchange(&users->word, &word, word + one))
        continue;
    return (uint32_t)word;
}

MP_INLINE void mp_leave_users(struct mp_users *users, uint32_t one)
{
    uint64_t word = mp_load(&users->word);
    while (mp_count_users(word, one) && !mp_compare_exchange(&users->word, &word, word - one))
        continue;
}

/* What a frame keeps of a queue. NULL and 0 stand for each other. */
static inline uint32_t mp_number_of_shared_queue(const struct mp_shared_queue *queue)
{
    return queue ? queue - mp_shared_queues + 1 : 0;
}

static inline struct mp_shared_queue *mp_shared_queue_numbered(uint32_t number)
{
    return number ? &mp_shared_queues[number - 1] : NULL;
}

/* As an image ends, with signals blocked. The last process to do so removes the file. */
void mp_release_shared_queues(void);

/* For the file of a run that was killed. Does nothing if a process has it mapped. */
void mp_remove_unused_queues(int folder, const char *name);
