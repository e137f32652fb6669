/*
 * A condition wait gives its mutex up, and takes it back where no wrapper sees it. So signals and
 * the holds that follow them are logged, and a thread that returns works out how long it was awake
 * while others held the mutex.
 */
#pragma once

#include "features/locks/blame.h"

#include <time.h>

/* On the stack of a thread in a condition wait. */
struct mp_sleeper {
    uintptr_t condition, mutex, caller;
    const struct timespec *until; /* or NULL */
    uint64_t start, stamp;        /* 0 if it is not followed */
};

void mp_suspend_hold(uintptr_t mutex);
/* Once the wait has its frame, which may be NULL. */
void mp_fall_asleep(struct mp_sleeper *sleeper, const struct mp_frame *frame);
/* Before that frame is closed. */
void mp_wake_up(const struct mp_sleeper *sleeper, int result);
void mp_resume_hold(uintptr_t mutex);
/* For a wait that does not return. Does nothing unless that hold is suspended. */
void mp_resume_latest_hold(void);

void mp_log_signal(uintptr_t condition, bool wakes_all);

MP_INLINE void mp_before_signal(const void *condition, bool wakes_all)
{
    uintptr_t address = (uintptr_t)condition & MP_DETAIL_VALUE_MASK;
    if (mp_unlikely(mp_load(mp_waiters_for(address)) | mp_load(&mp_has_shared_mutexes)))
        mp_log_signal(address, wakes_all);
}

/* As a mutex is released whose word shows waiters. */
void mp_note_hold_for_sleepers(struct mp_release release, const struct mp_held *held);

/* In a state that another process has left. */
void mp_forget_sleepers(struct mp_lock *lock);
