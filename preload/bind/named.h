/*
 * How calls of functions found by name reach the recorder. These use general registers only, leave
 * errno alone and are safe in signal handlers. Control flow never depends on them: a call whose
 * entry and exit do not match up loses its timing, nothing else.
 */
#pragma once

#include "probe/passing.h"
#include "profile/unknown_size.h"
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

void mp_named_leave_general(uintptr_t slot, uint64_t end, uint64_t result);

MP_INLINE uint64_t mp_named_detail(uint32_t probe, enum mp_role role, uint64_t argument)
{
    if (mp_role_has_size(role))
        return mp_detail(probe, argument == MP_UNKNOWN_SIZE ? 0 : mp_size_class(argument));
    return mp_detail(probe, mp_role_has_lock(role) ? argument : 0);
}

/* Ends the calls entered at `slot`. `end` is an ordered reading of the clock, or 0. */
MP_INLINE void mp_named_leave(uintptr_t slot, uint64_t end, uint64_t result)
{
    if (mp_unlikely(!mp_thread_is_registered()))
        return;
    struct mp_inline_call call = {.thread = mp_self.thread};
    call.frame = mp_at(call.thread->top);
    call.cell = mp_at(call.frame->cell);
    if (mp_likely(!end && call.frame->slot == slot && !call.frame->flags)) {
        end = mp_arch_ticks_ordered();
        if (mp_close_quickly(call, end, MP_COST_NAMED))
            return;
    }
    mp_named_leave_general(slot, end, result);
}
