/*
 * How calls of functions found by name reach the recorder. These use general registers only, leave
 * errno alone and are safe in signal handlers. Control flow never depends on them: a call whose
 * entry and exit do not match up loses its timing, nothing else.
 */
#pragma once

#include "probe/passing.h"
#include "runtime/registry.h"

/*
 * Counts a call and starts its clock as the last thing it does. `slot` is where the call's return
 * address lay at entry, and identifies it to mp_named_leave(). `argument` is the size or lock that
 * the probe's role speaks of. `tail` says that a measured call jumped here, so that both return at
 * once. Returns false if there is nothing to do at the exit (nested too deeply, say).
 */
bool mp_named_enter(uint32_t probe, uintptr_t caller, uintptr_t slot, uint64_t argument, bool tail);

/* Counts a call whose return cannot be followed, such as setjmp's. */
void mp_named_count(uint32_t probe, uintptr_t caller, uint64_t argument);

/* For a registered thread. Returns whether that was all: the calls at `slot` needed no clock. */
bool mp_named_leave_unclocked(uintptr_t slot);

void mp_named_leave_general(uintptr_t slot, uint64_t end, uint64_t result);

MP_INLINE uint64_t mp_named_detail(uint32_t probe, enum mp_role role, uint64_t argument)
{
    if (mp_role_has_size(role))
        return mp_detail(probe, mp_size_class(argument));
    return mp_detail(probe, mp_role_has_lock(role) ? argument : 0);
}

/*
 * mp_named_enter() for a role that neither takes a lock nor gives one up, while recording.
 * Returns false, having done nothing, if the call needs the general path.
 */
MP_INLINE bool mp_named_enter_inline(uint32_t probe, enum mp_role role, uintptr_t caller,
                                     uintptr_t slot, uint64_t argument)
{
    return mp_try_enter_named(
        (struct mp_call){mp_named_detail(probe, role, argument), caller, slot, argument});
}

/* Ends the calls entered at `slot`. `end` is an ordered reading of the clock. */
MP_INLINE void mp_named_leave(uintptr_t slot, uint64_t end, uint64_t result)
{
    if (mp_unlikely(!mp_thread_is_registered()))
        return;
    struct mp_thread *thread = mp_self.thread;
    struct mp_frame *frame = mp_at(thread->top);
    if (mp_likely(frame->slot == slot && !frame->flags &&
                  ((const struct mp_frame *)mp_at(frame->up))->slot != slot))
        mp_close_timed(thread, frame, end, 0, mp_state->costs[MP_COST_NAMED], false);
    else
        mp_named_leave_general(slot, end, result);
}
