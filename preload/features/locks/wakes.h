/*
 * Semaphores and futexes, which may be locks or signals, and barriers. Whoever wakes a waiter is
 * blamed for its wait; the reporter decides whether that was for a lock.
 */
#pragma once

#include "features/locks/blame.h"

MP_INLINE struct mp_held *mp_place_of_taken(uintptr_t address)
{
    _Static_assert(MP_TAKEN_SLOTS == 4, "two bits");
    return &mp_self.thread->locks.taken[mp_hash_word(address, 2)];
}

/* `cell` is that of a timed call, or 0. */
void mp_note_taken_semaphore(uintptr_t address, uintptr_t caller, mp_ref cell);

void mp_follow_post(uintptr_t address, uintptr_t caller);

MP_INLINE void mp_before_post(const void *semaphore, uintptr_t caller)
{
    uintptr_t address = (uintptr_t)semaphore & MP_DETAIL_VALUE_MASK;
    if (mp_unlikely(mp_load(mp_waiters_for(address))) ||
        (mp_thread_is_registered() && mp_place_of_taken(address)->address == address))
        mp_follow_post(address, caller);
}

/* For a wait whose frame has just been opened, and as it ends with that result. */
void mp_start_futex_wait(struct mp_frame *frame, uintptr_t caller, bool is_private);
void mp_stop_futex_wait(struct mp_frame *frame, uint32_t expected, long result);
void mp_before_futex_wake(uintptr_t address, uintptr_t caller, bool is_private);

void mp_arrive_at_barrier(const struct mp_frame *frame);
void mp_leave_barrier(const struct mp_frame *frame);
