/* Calls that were in flight at `ctl stop` or `reset`, and count only for their recorded part. */
#pragma once

#include "runtime/context.h"

/* Counts a call again if a reset has forgotten it. For a frame with MP_FRAME_CROSSED. */
void mp_carry_over_reset(struct mp_thread *thread, struct mp_frame *frame);

/* How much of a clocked call was paused or came before a reset. */
uint64_t mp_unrecorded_part(const struct mp_frame *frame, uint64_t end);
