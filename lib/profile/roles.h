/* What a measured function does, as far as the recorder and the views need to know. */
#pragma once

#include <stdbool.h>

/* X(constant, name in dumps) */
#define MP_ROLES(X)                                                            \
    X(PLAIN, "plain")                                                          \
    X(ALLOC, "alloc")     /* its argument is a size */                         \
    X(FREE, "free")       /* its argument is the address given back */         \
    X(SIZED, "sized")     /* not an allocator, but its argument is a size */   \
    X(LOCK, "lock")       /* takes the lock that its argument identifies */    \
    X(RDLOCK, "rdlock")   /* the same, shared with other readers */            \
    X(TRYLOCK, "trylock") /* takes it or fails, and never waits */             \
    X(TRYRDLOCK, "tryrdlock")                                                  \
    X(UNLOCK, "unlock")                                                        \
    X(WAIT, "wait")     /* idle on a condition, barrier, semaphore or futex */ \
    X(WAKE, "wake")     /* signals, posts or polls one of those */             \
    X(SLEEP, "sleep")   /* idle on nothing that can be named */                \
    X(REGION, "region") /* not a function: a stretch that the program marked */

#define MP_AS_ROLE(constant, name) MP_ROLE_##constant,
enum mp_role { MP_ROLES(MP_AS_ROLE) MP_ROLE_COUNT };

#define MP_AS_ROLE_NAME(constant, name) name,
static inline const char *mp_role_name(unsigned role)
{
    static const char *const names[] = {MP_ROLES(MP_AS_ROLE_NAME)};
    return names[role < MP_ROLE_COUNT ? role : MP_ROLE_PLAIN];
}

static inline bool mp_role_is_allocator(enum mp_role role)
{
    return role == MP_ROLE_ALLOC || role == MP_ROLE_FREE;
}

static inline bool mp_role_has_size(unsigned role)
{
    return role == MP_ROLE_ALLOC || role == MP_ROLE_SIZED;
}

static inline bool mp_role_waits_for_lock(enum mp_role role)
{
    return role == MP_ROLE_LOCK || role == MP_ROLE_RDLOCK;
}

static inline bool mp_role_takes_lock(enum mp_role role)
{
    return mp_role_waits_for_lock(role) || role == MP_ROLE_TRYLOCK || role == MP_ROLE_TRYRDLOCK;
}

static inline bool mp_role_is_reader(enum mp_role role)
{
    return role == MP_ROLE_RDLOCK || role == MP_ROLE_TRYRDLOCK;
}

/* Whether the role's rows are keyed by what it takes or waits on. */
static inline bool mp_role_has_lock(unsigned role)
{
    return mp_role_takes_lock(role) || role == MP_ROLE_WAIT;
}

enum mp_lock_kind {
    MP_KIND_MUTEX,
    MP_KIND_RWLOCK,
    MP_KIND_SPINLOCK,
    MP_KIND_USER,
    MP_KIND_CONDITION,
    MP_KIND_BARRIER,
    MP_KIND_SEMAPHORE,
    MP_KIND_FUTEX,
    MP_KIND_ONCE,
    MP_KIND_OMP, /* of a lock alone: its functions are a user's */
};

enum mp_binding { MP_BINDING_PRELOAD, MP_BINDING_GOT, MP_BINDING_PATCH, MP_BINDING_REGION };

static inline const char *mp_binding_name(unsigned binding)
{
    static const char *const names[] = {"preload", "got", "patch", "region"};
    return names[binding & 3];
}
