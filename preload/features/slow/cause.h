/* Why a call was slow, as far as that can be shown. */
#pragma once

#include "features/slow/usage.h"
#include "runtime/context.h"

/* False in a child that a signal handler has forked inside a probe: `thread` is its parent's. */
static inline bool mp_is_still_own(const struct mp_thread *thread, const struct mp_aside *aside)
{
    return aside->stamp == mp_image.stamp && thread == mp_self.thread;
}

/*
 * Before the call of the top frame, takes a reading of the thread's usage if one is due. Returns
 * when to call it again.
 */
uint64_t mp_watch_call(struct mp_thread *thread, const struct mp_frame *frame, uint64_t now);

/*
 * For a call of this thread that has just ended. Its `duration` leaves out the recorder's own time,
 * and `after` has the counts from just after it. Call it only after mp_step_aside().
 */
struct mp_cause mp_find_cause(struct mp_thread *thread, const struct mp_record *call,
                              uint64_t duration, uint64_t slack, struct mp_usage *after);

/* On a thread that is ending, for the time since its last call. */
void mp_take_last_reading(struct mp_thread *thread);

/* For a thread that is ending, or has ended. With `alone`, no other is in the recorder. */
void mp_stop_watching(struct mp_thread *thread, bool alone);
/* For a thread that may still make calls, but will have no chance to close another log. */
void mp_forbid_switch_log(struct mp_thread *thread);
/* For a thread of another process, whose log is not mapped here. */
void mp_forget_watch(struct mp_thread *thread);
