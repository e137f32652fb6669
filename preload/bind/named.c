#include "bind/named.h"

#include "bind/named_locks.h"
#include "features/heap/by_name.h"
#include "runtime/registry.h"

bool mp_named_enter(uint32_t probe, uintptr_t caller, uintptr_t slot, uint64_t argument, bool tail)
{
    enum mp_role role = mp_role_of(probe);
    struct mp_call call = {mp_named_detail(probe, role, argument), caller, slot, argument};
    unsigned options = MP_ENTER_NAMED | (tail ? MP_ENTER_TAIL : 0);
    return mp_role_takes_lock(role) || role == MP_ROLE_UNLOCK
               ? mp_named_lock_enter(&call, role, options)
               : mp_enter_named(call, options);
}

/* Returns whether that was all: the calls at `slot` needed no clock. */
static bool leave_unclocked(uintptr_t slot)
{
    struct mp_thread *thread = mp_self.thread;
    struct mp_frame *frame = mp_at(thread->top);
    /* More than one after tail calls. */
    while (frame->slot == slot && mp_needs_no_clock(thread, frame)) {
        mp_close_unclocked(thread, frame);
        frame = mp_at(thread->top);
        if (frame->slot != slot)
            return true;
    }
    return false;
}

void mp_named_leave_general(uintptr_t slot, uint64_t end, uint64_t result)
{
    struct mp_thread *thread = mp_self.thread;
    struct mp_frame *frame = mp_at(thread->top);
    /* The usual acquisition, which needs no clock if it was passed over. */
    if (frame->slot == slot &&
        (frame->flags & (MP_FRAME_TAKES_LOCK | MP_FRAME_TAIL)) == MP_FRAME_TAKES_LOCK) {
        if (!end && !(frame->flags & MP_FRAME_UNCLOCKED))
            end = mp_now_ordered();
        mp_named_lock_leave(frame, end, result);
        return;
    }
    if (frame->flags & MP_FRAME_UNCLOCKED && leave_unclocked(slot))
        return;
    end = end ? end : mp_now_ordered();
    frame = mp_at(thread->top);
    if (mp_likely(frame->slot == slot && !frame->flags)) {
        mp_close_timed(thread, frame, end, 0, mp_state->costs[MP_COST_NAMED], false);
        return;
    }
    while (frame->up && frame->slot != slot)
        frame = mp_at(frame->up);
    if (!frame->up)
        return;
    mp_drop_calls_above(thread, frame);
    /* More than one after tail calls. */
    for (; frame->slot == slot; frame = mp_at(thread->top)) {
        if (frame->flags & MP_FRAME_TAKES_LOCK)
            mp_named_lock_leave(frame, end, result);
        else if (frame->flags & MP_FRAME_ALLOCATES)
            mp_leave_heap_call(frame, end, result);
        else
            mp_close_general(frame, end, &result);
    }
}

void mp_named_count(uint32_t probe, uintptr_t caller, uint64_t argument)
{
    if (!mp_is_off(probe))
        mp_count_call((struct mp_call){mp_named_detail(probe, mp_role_of(probe), argument), caller,
                                       0, argument});
}
