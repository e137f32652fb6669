/* The functions that measure.so wraps by exporting their names. One row drives everything. */
#pragma once

#include "profile/roles.h"

/* X(symbol, role) */
#define MP_MALLOC_CATALOG(X) \
    X(malloc, ALLOC)         \
    X(calloc, ALLOC)         \
    X(realloc, ALLOC)        \
    X(reallocarray, ALLOC)   \
    X(free, FREE)            \
    X(posix_memalign, ALLOC) \
    X(aligned_alloc, ALLOC)  \
    X(memalign, ALLOC)       \
    X(valloc, ALLOC)         \
    X(pvalloc, ALLOC)

#define MP_NEW_CATALOG(X)                        \
    X(_Znwm, ALLOC)                              \
    X(_Znam, ALLOC)                              \
    X(_ZnwmRKSt9nothrow_t, ALLOC)                \
    X(_ZnamRKSt9nothrow_t, ALLOC)                \
    X(_ZnwmSt11align_val_t, ALLOC)               \
    X(_ZnamSt11align_val_t, ALLOC)               \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, ALLOC) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, ALLOC)

#define MP_DELETE_CATALOG(X)                     \
    X(_ZdlPv, FREE)                              \
    X(_ZdaPv, FREE)                              \
    X(_ZdlPvm, FREE)                             \
    X(_ZdaPvm, FREE)                             \
    X(_ZdlPvRKSt9nothrow_t, FREE)                \
    X(_ZdaPvRKSt9nothrow_t, FREE)                \
    X(_ZdlPvSt11align_val_t, FREE)               \
    X(_ZdaPvSt11align_val_t, FREE)               \
    X(_ZdlPvmSt11align_val_t, FREE)              \
    X(_ZdaPvmSt11align_val_t, FREE)              \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t, FREE) \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t, FREE)

#define MP_ALLOC_CATALOG(X) MP_MALLOC_CATALOG(X) MP_NEW_CATALOG(X) MP_DELETE_CATALOG(X)

/*
 * X(symbol, role, kind of lock). The last four are no symbols: see mp_catalog_symbol().
 */
#define MP_LOCK_CATALOG(X)                         \
    X(pthread_mutex_lock, LOCK, MUTEX)             \
    X(pthread_mutex_trylock, TRYLOCK, MUTEX)       \
    X(pthread_mutex_timedlock, LOCK, MUTEX)        \
    X(pthread_mutex_clocklock, LOCK, MUTEX)        \
    X(pthread_mutex_unlock, UNLOCK, MUTEX)         \
    X(pthread_rwlock_rdlock, RDLOCK, RWLOCK)       \
    X(pthread_rwlock_tryrdlock, TRYRDLOCK, RWLOCK) \
    X(pthread_rwlock_timedrdlock, RDLOCK, RWLOCK)  \
    X(pthread_rwlock_clockrdlock, RDLOCK, RWLOCK)  \
    X(pthread_rwlock_wrlock, LOCK, RWLOCK)         \
    X(pthread_rwlock_trywrlock, TRYLOCK, RWLOCK)   \
    X(pthread_rwlock_timedwrlock, LOCK, RWLOCK)    \
    X(pthread_rwlock_clockwrlock, LOCK, RWLOCK)    \
    X(pthread_rwlock_unlock, UNLOCK, RWLOCK)       \
    X(pthread_spin_lock, LOCK, SPINLOCK)           \
    X(pthread_spin_trylock, TRYLOCK, SPINLOCK)     \
    X(pthread_spin_unlock, UNLOCK, SPINLOCK)       \
    X(pthread_cond_wait, WAIT, CONDITION)          \
    X(pthread_cond_timedwait, WAIT, CONDITION)     \
    X(pthread_cond_clockwait, WAIT, CONDITION)     \
    X(pthread_cond_signal, WAKE, CONDITION)        \
    X(pthread_cond_broadcast, WAKE, CONDITION)     \
    X(pthread_barrier_wait, WAIT, BARRIER)         \
    X(sem_wait, WAIT, SEMAPHORE)                   \
    X(sem_trywait, WAKE, SEMAPHORE)                \
    X(sem_timedwait, WAIT, SEMAPHORE)              \
    X(sem_clockwait, WAIT, SEMAPHORE)              \
    X(sem_post, WAKE, SEMAPHORE)                   \
    X(mtx_lock, LOCK, MUTEX)                       \
    X(mtx_trylock, TRYLOCK, MUTEX)                 \
    X(mtx_timedlock, LOCK, MUTEX)                  \
    X(mtx_unlock, UNLOCK, MUTEX)                   \
    X(cnd_wait, WAIT, CONDITION)                   \
    X(cnd_timedwait, WAIT, CONDITION)              \
    X(cnd_signal, WAKE, CONDITION)                 \
    X(cnd_broadcast, WAKE, CONDITION)              \
    X(futex_wait, WAIT, FUTEX)                     \
    X(futex_wake, WAKE, FUTEX)                     \
    X(cond_relock, LOCK, MUTEX)                    \
    X(once_wait, LOCK, ONCE)

#define MP_CATALOG(X) MP_ALLOC_CATALOG(X) MP_LOCK_CATALOG(X)

#define MP_AS_PROBE(symbol, ...) MP_PROBE_##symbol,
/* Probe numbers from MP_CATALOG_SIZE up belong to functions and regions found by name. */
enum mp_catalog_probe { MP_CATALOG(MP_AS_PROBE) MP_CATALOG_SIZE };

static inline bool mp_has_wrapper(unsigned probe)
{
    return probe < MP_CATALOG_SIZE;
}

/* Whether the entry stands for a part of some other function's calls. */
static inline bool mp_is_part_of_call(unsigned probe)
{
    return probe >= MP_PROBE_futex_wait && probe < MP_CATALOG_SIZE;
}

struct mp_catalog_entry {
    const char *name;
    const char *set; /* "@alloc" or "@lock" */
    enum mp_role role;
    enum mp_lock_kind lock_kind;
};

extern const struct mp_catalog_entry mp_catalog[MP_CATALOG_SIZE];

/* The function that an entry's calls are made to. */
static inline const char *mp_catalog_symbol(unsigned probe)
{
    switch (probe) {
    case MP_PROBE_futex_wait:
    case MP_PROBE_futex_wake:
        return "syscall";
    case MP_PROBE_cond_relock:
        return "pthread_cond_wait";
    case MP_PROBE_once_wait:
        return "pthread_once";
    default:
        return mp_catalog[probe].name;
    }
}
