/* Follows the order in which threads take locks. docs/lock-order.md says what counts as a cycle. */
#pragma once

#include "probe/features.h"

/* Whether the function can wait for ever. One that gives up breaks any cycle. */
MP_INLINE bool mp_may_deadlock(uint32_t probe)
{
    return probe == MP_PROBE_pthread_mutex_lock || probe == MP_PROBE_pthread_rwlock_rdlock ||
           probe == MP_PROBE_pthread_rwlock_wrlock || probe == MP_PROBE_pthread_spin_lock ||
           probe == MP_PROBE_mtx_lock;
}

/* The thread is registered, and `probe` has just begun the latest of its holds. Returns 0. */
int mp_order_nested(uint32_t probe);

/* The same, with the one branch that a call pays if its thread holds nothing else. */
MP_INLINE int mp_order_acquired(uint32_t probe)
{
    return mp_may_deadlock(probe) && mp_unlikely(mp_self.thread->locks.held_count > 1)
               ? mp_order_nested(probe)
               : 0;
}

/* After any call of a wrapper that takes a lock. Returns `result`. */
MP_INLINE int mp_order_attempted(uint32_t probe, int result)
{
    return mp_may_deadlock(probe) && !result && mp_thread_is_registered() ? mp_order_acquired(probe)
                                                                          : result;
}

/* After a named function that takes a lock. */
void mp_order_user_attempted(uint32_t probe);

/* After a condition wait, which has taken its mutex back whatever else the thread holds. */
void mp_order_retaken(uintptr_t mutex, uintptr_t caller);

/* Before a release that may find no hold. Takes an mp_lock_key(). */
void mp_order_releasing(uintptr_t address);

/* The lock at this address, and a user's lock there, has been destroyed, initialised or freed. */
void mp_order_lock_ended(uintptr_t address);

extern const struct mp_feature mp_order_feature;
