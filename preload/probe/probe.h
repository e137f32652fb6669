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
/* Returns when the program goes on, as mp_close_timed() does. */
uint64_t mp_add_time_general(struct mp_cell *cell, uint64_t duration, uint64_t start, uint64_t end,
                             uint64_t argument);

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
    /* A handler that runs before the frame is on top uses it too, so the slot is set again. */
    frame->slot = call.slot;
    mp_compiler_barrier();
    thread->top = ref;
    mp_compiler_barrier();
    frame->slot = call.slot;
    frame->cell = mp_ref_of(cell);
    frame->flags = flags;
    frame->argument = call.argument;
    return frame;
}

MP_INLINE struct mp_frame *mp_push_frame(struct mp_thread *thread, mp_ref ref,
                                         const struct mp_cell *cell, struct mp_call call,
                                         uint32_t flags)
{
    struct mp_frame *frame = mp_claim_frame(thread, ref, cell, call, flags);
    frame->books = thread->books;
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

/* Counts the call and opens its frame, short of starting the clock. NULL for the general path. */
MP_INLINE struct mp_frame *mp_open_inline(struct mp_call call)
{
    if (mp_unlikely(mp_self.stamp != mp_image.inline_stamp))
        return NULL;
    struct mp_thread *thread = mp_self.thread;
    struct mp_cell *cell = mp_cached_cell(thread, call.caller, call.detail);
    const struct mp_frame *top = mp_at(thread->top);
    if (mp_unlikely(!cell || top->slot <= call.slot || !top->down))
        return NULL;
    mp_local_add(&cell->count, 1);
    return mp_push_frame(thread, top->down, cell, call, 0);
}

/* Returns the time before any timers ran. */
MP_INLINE uint64_t mp_start_clock(struct mp_frame *frame)
{
    const struct mp_thread *thread = mp_self.thread;
    uint64_t now = mp_arch_ticks();
    frame->start = mp_likely(now < thread->timer_due) ? now : mp_run_timers(frame, now);
    return now;
}

MP_INLINE struct mp_frame *mp_enter(struct mp_call call, unsigned options)
{
    struct mp_frame *frame = mp_open_inline(call);
    if (mp_unlikely(!frame))
        return mp_enter_general(call.detail, call.caller, call.slot, call.argument, options);
    mp_start_clock(frame);
    return frame;
}

/* The inline path for a function that may recurse. NULL, with nothing done, for the general one. */
MP_INLINE struct mp_frame *mp_try_enter_named(struct mp_call call)
{
    struct mp_frame *frame = mp_open_inline(call);
    if (mp_unlikely(!frame))
        return NULL;
    mp_mark_recursion(frame, mp_at(frame->cell));
    mp_start_clock(frame);
    return frame;
}

/* Whether the frame is still this call's: not dropped, and not its parent's after a fork. */
MP_INLINE bool mp_frame_is_open(const struct mp_frame *frame, uintptr_t slot)
{
    return frame && mp_thread_is_registered() && frame == mp_at(mp_self.thread->top) &&
           frame->slot == slot;
}

/*
 * Records the call of the top frame, which is no longer needed afterwards. The ring gets its real
 * start and end, and the histogram its duration less `overhead`. Returns `end`, or a later time if
 * the call was kept as a slow one.
 */
MP_INLINE uint64_t mp_close_timed(struct mp_thread *thread, struct mp_frame *frame, uint64_t end,
                                  uint64_t overhead, struct mp_cost cost, bool inner_is_estimate)
{
    struct mp_record record = {frame->start, end - frame->start, frame->argument, frame->cell, 0};
    struct mp_cell *cell = mp_at(record.cell);
    struct mp_books before = frame->books;
    mp_pop_frame(thread, frame);
    /* A thread that moved to a processor whose counter lags would seem to take negative time. */
    if (mp_unlikely((int64_t)record.duration < 0))
        record.duration = 0;
    uint64_t duration = record.duration - MP_MIN(overhead, record.duration);
    struct mp_books *books = &thread->books;
    uint64_t inner = books->accounted - before.accounted, probes = books->probes - before.probes;
    if (inner | probes) {
        mp_local_add(&cell->inner, inner_is_estimate ? inner : MP_MIN(inner, duration));
        mp_local_add(&cell->probes, probes);
        mp_local_add(&cell->inner_probes, books->accounted_probes - before.accounted_probes);
        before.accounted_probes += probes;
    }
    books->accounted = before.accounted + duration;
    books->accounted_probes = before.accounted_probes + cost.inside;
    mp_local_add(&books->probes, cost.whole);
    mp_ring_push(thread, record);
    if (mp_unlikely(duration > cell->ceiling || duration < cell->time.min ||
                    end >= cell->interval_end || !mp_histogram_add_inline(&cell->time, duration)))
        return mp_add_time_general(cell, duration, record.start, end, record.argument);
    return end;
}

/* The same as mp_frame_is_open(), after dropping any calls that were left open above it. */
bool mp_own_open_frame(struct mp_frame *frame, uintptr_t slot);

/* For a frame that is no longer on top, or has flags. */
void mp_leave_general(struct mp_frame *frame, uintptr_t slot, uint64_t end, uint64_t result);

MP_INLINE void mp_leave_at(struct mp_frame *frame, uintptr_t slot, uint64_t end, uint64_t result,
                           enum mp_cost_kind kind)
{
    if (mp_likely(mp_frame_is_open(frame, slot) && !frame->flags))
        mp_close_timed(mp_self.thread, frame, end, 0, mp_state->costs[kind], false);
    else
        mp_leave_general(frame, slot, end, result);
}

MP_INLINE void mp_leave(struct mp_frame *frame, uintptr_t slot, uint64_t result)
{
    mp_leave_at(frame, slot, mp_now_ordered(), result, MP_COST_WRAPPER);
}
