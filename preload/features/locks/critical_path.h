/*
 * The most that fixing a lock could gain. Each thread carries, for each lock, how much sooner it
 * would be where it is had nobody waited for that lock. Its own waits add to that. Where it waits
 * for another thread, it can gain only as much as that one has, plus the time that it had to spare.
 */
#pragma once

#include "runtime/context.h"

/* After `ticks` of waiting for a lock. `holder` is what its last release left, or NULL. */
void mp_wait_on_path(const struct mp_lock *lock, const struct mp_path *holder, uint64_t ticks);

/* Leaves the thread's path for those whom it is about to let go on. */
void mp_hand_path_on(struct mp_path *to);

enum mp_dependence {
    MP_ON_SIGNAL, /* it could not have gone on before the other thread */
    MP_ON_HOLDER, /* had either been sooner, they might not have met */
};

/* After `ticks` of waiting for the thread that left `other`, which is NULL if that is not known. */
void mp_follow_path(const struct mp_path *other, uint64_t ticks, enum mp_dependence dependence);

/* After a wait that timed out, say. The thread had that time to spare for its next signal. */
void mp_idle_on_path(uint64_t ticks);

/* Adds the thread's path to those that have come to a barrier since it last opened. */
void mp_gather_path(struct mp_path *barrier, uint64_t opened_at);
/* All go on from there. The thread had come at `start`. */
void mp_take_gathered_path(const struct mp_path *barrier, uint64_t start, uint64_t opened_at);

/* Around a release: the time that it takes to wake the waiters could be gained too. */
void mp_begin_waking(const struct mp_lock *lock);
void mp_end_waking(void);

void mp_path_creates_thread(void);
void mp_path_thread_starts(struct mp_thread *thread);
void mp_path_thread_ends(struct mp_thread *thread);
/* The caller has joined that thread, in a call that began at `start`. NULL: it made no call. */
void mp_join_path(struct mp_thread *joined, uint64_t start);
/* The thread's state is taken over, or the image ends. */
void mp_path_thread_is_over(struct mp_thread *thread);
void mp_forget_path(struct mp_thread *thread);
