/*
 * The standard library's operator new and delete do no more than call another allocator function.
 * That inner call *joins* the outer one: it takes its start, stays open after it has returned, and
 * ends with it. Each keeps its own row, for one pair of clock readings.
 */
#pragma once

#include "probe/probe.h"

MP_INLINE bool mp_is_operator(uint32_t probe)
{
    return probe >= MP_PROBE__Znwm && probe < MP_PROBE_pthread_mutex_lock;
}

/* Whether the function is one of those. */
bool mp_merely_forwards(uint32_t probe);

/* For the top frame, whose clock has not started. */
MP_INLINE void mp_join(struct mp_thread *thread, struct mp_frame *frame,
                       const struct mp_frame *parent)
{
    frame->flags |= MP_FRAME_JOINED;
    frame->books = parent->books;
    frame->start = parent->start;
    mp_local_add(&thread->books.probes, mp_state->costs[MP_COST_JOINED].inside);
}

MP_INLINE bool mp_may_join(const struct mp_frame *parent, uintptr_t slot)
{
    return (parent->flags & (MP_FRAME_FORWARDS | MP_FRAME_OVERHEAD | MP_FRAME_CROSSED)) ==
               MP_FRAME_FORWARDS &&
           parent->slot - slot < MP_LARGEST_WRAPPER_FRAME;
}

/* mp_enter() for a wrapper of @alloc. */
MP_INLINE struct mp_frame *mp_enter_allocator(struct mp_call call, uint32_t probe)
{
    struct mp_inline_call opened;
    if (!mp_open_inline(call, &opened))
        return mp_enter_general(call.detail, call.caller, call.slot, call.argument,
                                MP_ENTER_MAY_JOIN);
    const struct mp_frame *parent = mp_at(opened.frame->up);
    if (mp_may_join(parent, call.slot))
        mp_join(opened.thread, opened.frame, parent);
    else
        mp_start_clock(opened);
    if (mp_is_operator(probe) && opened.cell->forwards)
        opened.frame->flags |= MP_FRAME_FORWARDS;
    return opened.frame;
}

/* Whether the call has nothing to do as it returns. Ask before it runs, since it may fork. */
MP_INLINE bool mp_is_joined(const struct mp_frame *frame)
{
    return frame && frame->flags & MP_FRAME_JOINED;
}

/* Ends an operator's call, and those that have joined it. */
void mp_leave_forwarding(struct mp_frame *frame, uintptr_t slot, uint64_t end, uint64_t result);

/* Ends a call that has joined another and failed: what that does next is no part of it. */
MP_COLD void mp_leave_joined(struct mp_frame *frame, uintptr_t slot);

/* `failed` is whether it returned no memory. */
MP_INLINE void mp_leave_allocator(struct mp_frame *frame, uintptr_t slot, uint32_t probe,
                                  bool joined, uint64_t result, bool failed)
{
    if (mp_unlikely(joined)) {
        if (mp_unlikely(failed))
            mp_leave_joined(frame, slot);
        /* A jump to the real function would give the next inner call this one's slot. */
        mp_compiler_barrier();
    } else if (mp_is_operator(probe)) {
        mp_leave_forwarding(frame, slot, mp_now_ordered(), result);
    } else {
        mp_leave(frame, slot, result);
    }
}
