/* Why a call was slow, as far as that can be shown. */
#pragma once

#include "features/slow/usage.h"
#include "profile/state.h"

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

/* For a thread that is ending, or has ended. With `alone`, no other is in the recorder. */
void mp_stop_watching(struct mp_thread *thread, bool alone);
/* For a thread of another process, whose log is not mapped here. */
void mp_forget_watch(struct mp_thread *thread);
