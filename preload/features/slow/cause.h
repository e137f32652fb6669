/* Why a call was slow, as far as that can be shown. */
#pragma once

#include "profile/state.h"

#include <stdbool.h>

/* Notes the thread's usage so far, for calls that start after it. */
void mp_take_baseline(struct mp_thread *thread, bool may_stall);

/* For a call of this thread that has just ended, and whose `duration` leaves out the recorder's own
 * time. Call it only after mp_step_aside(). */
struct mp_cause mp_find_cause(struct mp_thread *thread, uint64_t start, uint64_t end,
                              uint64_t duration);

/* For a thread that is ending, or has ended. */
void mp_stop_watching(struct mp_thread *thread);
/* For a thread of another process, whose log is not mapped here. */
void mp_forget_watch(struct mp_thread *thread);
