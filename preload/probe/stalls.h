/*
 * Under sampling, a call that lasts for more than a kernel tick is a *stall*. All of them are seen,
 * timed or not, so they have cells of their own, in which each stands for itself alone.
 */
#pragma once

#include "probe/passing.h"

/*
 * For a wrapper's call that was passed over, if the pulse has moved. Returns a frame for a stall,
 * which the wrapper must end as any other; otherwise NULL.
 */
MP_COLD struct mp_frame *mp_reopen_if_stalled(struct mp_call call, uint64_t since, uint64_t end);

/* All of that, for a wrapper that has nothing else to do. Returns `result`. */
MP_COLD uint64_t mp_leave_passed(const struct mp_passing *passing, uint64_t key, uint64_t result);

/* For an unclocked frame that is ending. Gives it a start if it has stalled. */
void mp_clock_if_stalled(struct mp_thread *thread, struct mp_frame *frame, uint64_t end);

/* For a sampled frame that is ending. Moves a stall to its cell, and watches long calls. */
void mp_file_if_stalled(struct mp_thread *thread, struct mp_frame *frame, uint64_t duration);
