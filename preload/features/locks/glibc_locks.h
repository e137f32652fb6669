/*
 * Reading glibc's locks, to tell a contended acquisition from another without touching the lock: a
 * trial acquisition could change who gets it. These layouts are part of glibc's ABI.
 */
#pragma once

#include "arch_glibc.h"
#include "runtime/context.h"

#include <linux/futex.h>
#include <pthread.h>

enum {
    MP_MUTEX_TYPE = 3,
    MP_MUTEX_SPECIAL = 16 | 32 | 64, /* robust, priority inheritance, priority ceiling */
    MP_MUTEX_CEILING = 64,
    MP_MUTEX_PROCESS_SHARED = 128,
    MP_MUTEX_BELOW_CEILING = (1 << 19) - 1,
    MP_MUTEX_SLEEPERS = 2,
    MP_RWLOCK_WRITE_PHASE = 1,
    MP_RWLOCK_WRITER = 2,
    MP_RWLOCK_READER_SHIFT = 3,
    MP_ONCE_RUNNING = 1,
    MP_ONCE_DONE = 2,
};

MP_INLINE bool mp_mutex_is_taken(const pthread_mutex_t *mutex)
{
    int word = mp_load(&mutex->__data.__lock);
    if (mp_likely(!word))
        return false;
    int kind = mp_load(&mutex->__data.__kind), type = kind & MP_MUTEX_TYPE;
    bool knows_owner = type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK;
    if (knows_owner && mp_thread_is_registered() &&
        (uint32_t)mp_load(&mutex->__data.__owner) == mp_self.thread->tid)
        return false;
    return word & (kind & MP_MUTEX_CEILING ? MP_MUTEX_BELOW_CEILING : FUTEX_TID_MASK);
}

/* For its owner: glibc leaves this mark on a mutex that it could not take at once. */
MP_INLINE bool mp_mutex_was_fought_for(const pthread_mutex_t *mutex)
{
    int word = mp_load(&mutex->__data.__lock);
    return word == MP_MUTEX_SLEEPERS || word < 0;
}

/* For its owner. */
MP_INLINE bool mp_mutex_is_held_twice(const pthread_mutex_t *mutex)
{
    return mutex->__data.__count > 1;
}

MP_INLINE bool mp_rwlock_stops_writer(const pthread_rwlock_t *lock)
{
    unsigned word = mp_load(&lock->__data.__readers);
    return word & MP_RWLOCK_WRITER || word >> MP_RWLOCK_READER_SHIFT;
}

MP_INLINE bool mp_rwlock_stops_reader(const pthread_rwlock_t *lock)
{
    unsigned word = mp_load(&lock->__data.__readers);
    return word & MP_RWLOCK_WRITER &&
           (word & MP_RWLOCK_WRITE_PHASE ||
            lock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
}

MP_INLINE bool mp_spinlock_is_taken(const pthread_spinlock_t *lock)
{
    return mp_arch_spinlock_is_taken(mp_load(lock));
}

/* Others check their owner, and refuse. */
MP_INLINE bool mp_anyone_may_release(const pthread_mutex_t *mutex)
{
    int kind = mp_load(&mutex->__data.__kind), type = kind & MP_MUTEX_TYPE;
    return !(kind & MP_MUTEX_SPECIAL) && type != PTHREAD_MUTEX_RECURSIVE &&
           type != PTHREAD_MUTEX_ERRORCHECK;
}

struct mp_glibc_semaphore {
    uint64_t value; /* under the number of its waiters */
    int is_shared;
};

MP_INLINE bool mp_semaphore_is_empty(const struct mp_glibc_semaphore *semaphore)
{
    return !(uint32_t)mp_load(&semaphore->value);
}

/* False if the lock says that it is private, or its kind is not followed between processes. */
static inline bool mp_may_be_shared(const void *lock, enum mp_lock_kind kind)
{
    switch (kind) {
    case MP_KIND_MUTEX:
        return ((const pthread_mutex_t *)lock)->__data.__kind & MP_MUTEX_PROCESS_SHARED;
    case MP_KIND_RWLOCK:
        return ((const pthread_rwlock_t *)lock)->__data.__shared;
    case MP_KIND_SEMAPHORE:
        return ((const struct mp_glibc_semaphore *)lock)->is_shared;
    default:
        return kind == MP_KIND_SPINLOCK || kind == MP_KIND_USER;
    }
}
