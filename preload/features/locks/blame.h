/*
 * Charging the time that threads wait for a lock to the sites that hold it meanwhile. Threads share
 * memory here, but only over a lock that they are fighting for anyway.
 */
#pragma once

#include "base/hash.h"
#include "features/locks/lock_table.h"
#include "probe/probe.h"

enum { MP_WAITER_BITS = 10 };

/* By hash of the lock's address: how many threads wait. Usually 0, and then only ever read. */
extern MP_HIDDEN uint32_t mp_waiters[1 << MP_WAITER_BITS];

MP_INLINE uint32_t *mp_waiters_for(uintptr_t address)
{
    return &mp_waiters[mp_hash_word(address, MP_WAITER_BITS)];
}

/* The lock that an open acquisition is after. */
static inline uintptr_t mp_lock_wanted(const struct mp_frame *frame)
{
    return mp_lock_key(mp_probe_of_frame(frame), frame->argument);
}

/* For a contended acquisition whose frame has just been opened. Restarts its clock. */
void mp_start_waiting(struct mp_frame *frame, uintptr_t caller);
void mp_stop_waiting(struct mp_frame *frame, uint64_t now, bool acquired);

/* For waiting that nobody saw begin, and whose holder is therefore not known. */
void mp_blame_unknown(uintptr_t address, uint64_t ticks);

/* Just before a release that has waiters. */
void mp_blame_holder(const struct mp_held *held);
