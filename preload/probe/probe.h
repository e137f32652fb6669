/*
 * The probe: what runs before and after a measured call. The inline path serves a known cell
 * under the default settings, and the general path everything else. There is no guard: each step is
 * safe against a signal handler that makes measured calls of its own, or never returns.
 */
#pragma once

#include "probe/cells.h"
#include "probe/features.h"
#include "probe/histogram.h"
#include "probe/overhead.h"
#include "probe/recursion.h"
#include "profile/ring.h"
#include "runtime/clock.h"
#include "runtime/registry.h"

/* A call, at its entry. */
struct mp_call {
    uint64_t detail; /* mp_detail(): the probe, and a size class or lock */
    uintptr_t caller;
    uintptr_t slot; /* a place on the stack that is lower for each call inside this one */
    uint64_t argument;
};

/* These two are for the wrapper itself, not for a function that it calls. */
#define MP_CALLER() ((uintptr_t)__builtin_return_address(0))
/* Just below the return address: a stub whose function jumped here has that slot. */
#define MP_SLOT() ((uintptr_t)__builtin_dwarf_cfa() - 2 * sizeof(void *))

enum mp_entry_option {
    MP_ENTER_TAIL = 1,         /* a measured call at the same slot jumped here */
    MP_ENTER_ALWAYS_TIMED = 2, /* sampling does not apply */
    MP_ENTER_MAY_JOIN = 4,     /* see joining.h */
    MP_ENTER_NAMED = 8,        /* through the stubs, even if its function has a wrapper too */
};

enum { MP_LARGEST_WRAPPER_FRAME = 512 };

/* NULL if there is nothing to do at the exit. */
struct mp_frame *mp_enter_general(uint64_t detail, uintptr_t caller, uintptr_t slot,
                                  uint64_t argument, unsigned options);
/* `result` is NULL for a call that did not return. */
void mp_close_general(struct mp_frame *frame, uint64_t end, const uint64_t *result);

/* Opens a frame for a call that has been counted, and may have ended. NULL if there is no room. */
struct mp_frame *mp_open_after_the_fact(struct mp_thread *thread, struct mp_call call,
                                        uint32_t flags);

/* Counts a call without timing it. */
void mp_count_call(struct mp_call call);

/* Closes the calls above `frame` without a time: nobody saw when they were left. */
void mp_drop_calls_above(struct mp_thread *thread, const struct mp_frame *frame);

/* Whether the frame is that of a wrapper which has this stack pointer, or one just above. */
bool mp_is_wrapper_at(const struct mp_frame *frame, uintptr_t sp);

MP_INLINE uint32_t mp_probe_of_frame(const struct mp_frame *frame)
{
    return mp_detail_probe(((const struct mp_cell *)mp_at(frame->cell))->detail);
}

MP_INLINE enum mp_role mp_role_of_frame(const struct mp_frame *frame)
{
    return mp_role_of(mp_probe_of_frame(frame));
}

MP_INLINE struct mp_frame *mp_claim_frame(struct mp_thread *thread, mp_ref ref,
                                          const struct mp_cell *cell, struct mp_call call,
                                          uint32_t flags)
{
    struct mp_frame *frame = mp_at(ref);
    mp_ref cell_ref = (const char *)cell - (const char *)mp_state;
    /* A handler that runs before the frame is on top uses it too, so the slot is set again. */
    frame->slot = call.slot;
    mp_compiler_barrier();
    thread->top = ref;
    mp_compiler_barrier();
    frame->slot = call.slot;
    frame->cell = cell_ref;
    frame->flags = flags;
    frame->argument = call.argument;
    return frame;
}

MP_INLINE struct mp_frame *mp_push_frame(struct mp_thread *thread, mp_ref ref,
                                         const struct mp_cell *cell, struct mp_call call,
                                         uint32_t flags)
{
    struct mp_books books = {thread->books.accounted, thread->books.probes,
                             thread->books.accounted_probes};
    struct mp_frame *frame = mp_claim_frame(thread, ref, cell, call, flags);
    frame->books = books;
    return frame;
}

MP_INLINE void mp_pop_frame(struct mp_thread *thread, struct mp_frame *frame)
{
    frame->start = 0;
    mp_compiler_barrier();
    thread->top = frame->up;
    mp_compiler_barrier();
    frame->slot = 0;
}

/*
 * A call on the inline path. Each reading of the clock waits for all that came before it, so what a
 * probe costs is its longest chain of loads. These stay in registers, to keep that short.
 */
struct mp_inline_call {
    struct mp_thread *thread;
    struct mp_frame *frame;
    struct mp_cell *cell;
};

/* Counts the call and opens its frame, short of starting the clock. False for the general path. */
MP_INLINE bool mp_open_inline_unless(struct mp_call call, uint32_t parent_flags,
                                     struct mp_inline_call *opened)
{
    if (mp_unlikely(mp_self.stamp != mp_image.inline_stamp))
        return false;
    struct mp_thread *thread = mp_self.thread;
    struct mp_cell *cell = mp_cached_cell(thread, call.caller, call.detail);
    const struct mp_frame *top = mp_at(thread->top);
    if (mp_unlikely(!cell) || mp_unlikely(top->slot <= call.slot) || mp_unlikely(!top->down) ||
        mp_unlikely(top->flags & parent_flags))
        return false;
    *opened =
        (struct mp_inline_call){thread, mp_push_frame(thread, top->down, cell, call, 0), cell};
    mp_local_add(&cell->count, 1);
    return true;
}

MP_INLINE bool mp_open_inline(struct mp_call call, struct mp_inline_call *opened)
{
    return mp_open_inline_unless(call, 0, opened);
}

/* Returns the time before any timers ran. */
MP_INLINE uint64_t mp_start_clock(struct mp_inline_call call)
{
    uint64_t now = mp_arch_ticks();
    call.frame->start =
        mp_likely(now < call.thread->timer_due) ? now : mp_run_timers(call.frame, now);
    return now;
}

MP_INLINE struct mp_frame *mp_enter(struct mp_call call, unsigned options)
{
    struct mp_inline_call opened;
    if (!mp_open_inline(call, &opened))
        return mp_enter_general(call.detail, call.caller, call.slot, call.argument, options);
    mp_start_clock(opened);
    return opened.frame;
}

/* Whether the frame's clock should start again, as the last step before the call: see below. */
MP_INLINE bool mp_wants_late_start(const struct mp_frame *frame)
{
    return (frame->flags & (MP_FRAME_SAMPLED | MP_FRAME_WAITING | MP_FRAME_JOINED)) ==
           MP_FRAME_SAMPLED;
}

/* A sampled call finds the general path cold, and its way back must not count as the call's. */
MP_INLINE void mp_start_late(struct mp_frame *frame)
{
    if (frame && mp_wants_late_start(frame))
        frame->start = mp_now_ordered();
}

/* The inline path for a function that may recurse. NULL, with nothing done, for the general one. */
MP_INLINE struct mp_frame *mp_try_enter_named(struct mp_call call)
{
    struct mp_inline_call opened;
    if (!mp_open_inline(call, &opened))
        return NULL;
    mp_mark_recursion(opened.frame, opened.cell);
    mp_start_clock(opened);
    return opened.frame;
}

/* Whether the frame is still this call's: not dropped, and not its parent's after a fork. */
MP_INLINE bool mp_frame_is_open(const struct mp_frame *frame, uintptr_t slot)
{
    /* No top frame is NULL. */
    return mp_likely(mp_thread_is_registered()) && mp_likely(frame == mp_at(mp_self.thread->top)) &&
           mp_likely(frame->slot == slot);
}

/*
 * Records the call of the top frame, which is no longer needed afterwards. The ring gets its real
 * start and end, and the histogram its duration less `overhead`. Returns `end`, or a later time if
 * the call was kept as a slow one.
 */
uint64_t mp_close_timed(struct mp_thread *thread, struct mp_frame *frame, uint64_t end,
                        uint64_t overhead, struct mp_cost cost, bool inner_is_estimate);

/* Whether nothing has happened to the call that needs the general path. */
MP_INLINE bool mp_is_still_inline(struct mp_inline_call call, uintptr_t slot)
{
    return mp_likely(mp_thread_is_registered()) && mp_likely(mp_self.thread == call.thread) &&
           mp_likely(mp_at(call.thread->top) == call.frame) &&
           mp_likely(call.frame->slot == slot) && mp_likely(!call.frame->flags);
}

/*
 * mp_close_timed() for a short call with nothing inside it, whose bucket is at hand. Otherwise it
 * returns false, having done nothing.
 */
MP_INLINE bool mp_close_quickly(struct mp_inline_call call, uint64_t end, enum mp_cost_kind kind)
{
    struct mp_books *books = &call.thread->books;
    struct mp_cell *cell = call.cell;
    struct mp_frame *frame = call.frame;
    uint32_t *counts = ((struct mp_dense *)mp_at(cell->time.dense))->counts;
    struct mp_record record = {frame->start, end - frame->start, frame->argument, frame->cell, 0};
    const struct mp_cost *cost = &mp_state->costs[kind];
    if (mp_unlikely(books->probes != frame->books.probes) ||
        mp_unlikely(record.duration >= cell->quick_below) ||
        mp_unlikely(record.duration < cell->time.min) || mp_unlikely(end >= cell->interval_end))
        return false;
    /*
     * Loads come first, and stores in the order in which their addresses are known: where a host
     * forbids loads to pass stores, each late address holds up all that follows. For the same
     * reason the ring's slot is not claimed atomically. A handler that comes in between loses one
     * record.
     */
    uint64_t position = call.thread->ring_head;
    mp_local_add(&call.thread->ring_head, 1);
    mp_local_add(&books->accounted_probes, cost->inside);
    mp_local_add(&books->probes, cost->whole);
    mp_pop_frame(call.thread, frame);
    mp_local_add(&books->accounted, record.duration);
    mp_local_add(&cell->time.sum, record.duration);
    mp_ring_fill(call.thread, position, record);
    if (mp_unlikely(mp_local_increment32(&counts[record.duration])))
        mp_histogram_carry(&cell->time, record.duration);
    return true;
}

/* The same as mp_frame_is_open(), after dropping any calls that were left open above it. */
bool mp_own_open_frame(struct mp_frame *frame, uintptr_t slot);

/* For any frame, or NULL. */
void mp_leave_general(struct mp_frame *frame, uintptr_t slot, uint64_t end, uint64_t result,
                      enum mp_cost_kind kind);

MP_INLINE bool mp_frame_is_plain(const struct mp_frame *frame, uintptr_t slot)
{
    return mp_frame_is_open(frame, slot) && mp_likely(!frame->flags);
}

MP_INLINE void mp_leave(struct mp_frame *frame, uintptr_t slot, uint64_t result)
{
    mp_leave_general(frame, slot, mp_now_ordered(), result, MP_COST_WRAPPER);
}

/* Returns whether the call's thread and cell are sure to be the process's own still. */
MP_INLINE bool mp_leave_inline(struct mp_inline_call call, uintptr_t slot, uint64_t result,
                               enum mp_cost_kind kind)
{
    uint64_t end = mp_arch_ticks_ordered();
    if (mp_is_still_inline(call, slot) && mp_close_quickly(call, end, kind))
        return true;
    mp_leave_general(call.frame, slot, end, result, kind);
    return mp_thread_is_registered() && mp_self.thread == call.thread;
}
