/*
 * A call may be passed over without the clock only while its thread's *gate* is open: the kernel's
 * pulse has not moved since the thread last read the clock. If it has moved when the call ends,
 * that reading bounds the call's start to within a tick. Where calls are sparse the gate stays
 * closed.
 */
#pragma once

#include "runtime/context.h"
#include "runtime/pulse.h"

/* With signals blocked and the thread lock held, before the image's first call is sampled. */
void mp_prepare_gates(void);

/* For a new thread. */
void mp_gate_begin(struct mp_thread *thread);

/* If so, the thread is registered too: the gate holds the image's stamp above the pulse. */
MP_INLINE bool mp_gate_is_open(uint64_t pulse)
{
    return pulse + mp_image.stamp == mp_self.gate;
}

MP_INLINE void mp_close_gate(void)
{
    mp_self.gate = MP_GATE_CLOSED;
}

/* After a call that has read the clock. `unchosen` says that it was not sampling's choice. */
void mp_renew_gate(struct mp_thread *thread, bool unchosen);

/* Has the next few calls clocked. */
void mp_be_wary(struct mp_thread *thread);

/* Whether all the thread's calls have lately come far apart. */
bool mp_calls_are_sparse(const struct mp_thread *thread);

bool mp_is_stall(uint64_t ticks);
