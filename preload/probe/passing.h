/* The calls that sampling passes over without the clock. They are counted, and see stalls. */
#pragma once

#include "probe/gate.h"
#include "probe/probe.h"

MP_INLINE bool mp_is_in_gap(const struct mp_gap *gap)
{
    return (int64_t)gap->until > (int64_t)gap->skipped;
}

/* A wrapper keeps this on its own stack: it has neither a frame nor a cell. */
struct mp_passing {
    uint32_t pulse, probe;
    uint64_t since, argument;
    uintptr_t caller;
    uintptr_t outer; /* only for a lock */
};

/*
 * An operator new may take a lock before it calls malloc, which must still be seen to be inside it.
 * Other calls leave no outer one, which also forgets any that an exception has ended.
 */
MP_INLINE bool mp_keeps_outer(uint32_t probe)
{
    return probe >= MP_PROBE_pthread_mutex_lock;
}

/* Counts a wrapper's call as passed over. Returns false, with nothing done, if it may not be. */
MP_INLINE bool mp_begin_passing(struct mp_passing *passing, uint32_t probe, uint64_t argument,
                                uintptr_t caller)
{
    uint64_t pulse = mp_read_pulse();
    if (mp_unlikely(!mp_gate_is_open(pulse)))
        return false;
    struct mp_thread *thread = mp_self.thread;
    struct mp_gap *gap = &thread->sampling.gaps[probe];
    uint64_t cost = mp_state->costs[MP_COST_PASSED].whole;
    if (mp_unlikely(!mp_is_in_gap(gap)))
        return false;
    passing->pulse = pulse;
    passing->probe = probe;
    passing->since = mp_load(&thread->read_at);
    passing->argument = argument;
    passing->caller = caller;
    if (mp_keeps_outer(probe))
        passing->outer = mp_self.passing;
    mp_self.passing = (uintptr_t)passing;
    mp_local_add(&gap->skipped, 1);
    mp_local_add(&thread->books.probes, cost);
    return true;
}

/* Returns whether the call may have been long: see stalls.h. */
MP_INLINE bool mp_end_passing(const struct mp_passing *passing, uint32_t probe)
{
    mp_self.passing = mp_keeps_outer(probe) ? passing->outer : 0;
    return mp_unlikely(mp_read_pulse() != passing->pulse);
}

/* Whether a wrapper's call that is being passed over lies between a new call and its parent. */
static inline bool mp_is_inside_passing(uintptr_t slot, const struct mp_frame *parent)
{
    return mp_self.passing > slot && mp_self.passing < parent->slot;
}

/* The low bits of return addresses are spread well enough. */
#define MP_SAMPLED_SPREAD 40503

MP_INLINE mp_ref *mp_place_of_sampled(const struct mp_thread *thread, uint64_t key, uint64_t detail)
{
    uint32_t value = mp_hash_word(detail & MP_DETAIL_VALUE_MASK, 32);
    uint32_t hash = key + (mp_detail_probe(detail) + 1) * MP_SAMPLED_SPREAD + value;
    return (mp_ref *)mp_state + thread->sampled_cells + (hash & thread->sampled_mask);
}

/* For a named function's cell, whose next calls are to be passed over. */
void mp_keep_sampled(struct mp_thread *thread, struct mp_cell *cell);

/* Opens a frame for a named function's call that has been counted. `flags` may be MP_FRAME_TAIL. */
MP_INLINE struct mp_frame *mp_push_unclocked(struct mp_thread *thread, mp_ref ref,
                                             const struct mp_cell *cell, struct mp_call call,
                                             uint32_t flags)
{
    struct mp_frame *frame = mp_claim_frame(thread, ref, cell, call, MP_FRAME_PASSED | flags);
    mp_local_add(&thread->books.probes, mp_state->costs[MP_COST_PASSED_NAMED].whole);
    return frame;
}

/* Counts a named function's call and opens its frame. NULL, with nothing done, if it may not. */
MP_INLINE struct mp_frame *mp_try_pass_named(struct mp_call call, bool tail)
{
    if (mp_unlikely(!mp_gate_is_open(mp_read_pulse()) || mp_state->depth > 1))
        return NULL;
    struct mp_thread *thread = mp_self.thread;
    struct mp_cell *cell = mp_at(*mp_place_of_sampled(thread, call.caller, call.detail));
    const struct mp_frame *top = mp_at(thread->top);
    if (cell->match != call.caller || cell->detail != call.detail || !mp_is_in_gap(&cell->gap) ||
        top->slot < call.slot + !tail || !top->down)
        return NULL;
    mp_local_add(&cell->gap.skipped, 1);
    return mp_push_unclocked(thread, top->down, cell, call,
                             top->slot == call.slot ? MP_FRAME_TAIL : 0);
}

/* Opens a named function's frame, by whichever path serves. Returns as mp_enter_general() does. */
MP_INLINE struct mp_frame *mp_enter_named(struct mp_call call, unsigned options)
{
    struct mp_frame *frame = mp_try_enter_named(call);
    if (!frame)
        frame = mp_try_pass_named(call, options & MP_ENTER_TAIL);
    return frame ? frame
                 : mp_enter_general(call.detail, call.caller, call.slot, call.argument, options);
}

void mp_close_unclocked(struct mp_thread *thread, struct mp_frame *frame);

/* Whether that is all there is to do as the frame's call ends. */
MP_INLINE bool mp_needs_no_clock(const struct mp_thread *thread, const struct mp_frame *frame)
{
    const uint32_t harmless =
        MP_FRAME_BARE | MP_FRAME_TAIL | MP_FRAME_RECURSIVE | MP_FRAME_ENCLOSES;
    return (frame->flags & ~harmless) == (MP_FRAME_SKIPPED | MP_FRAME_UNCLOCKED) &&
           (frame->flags & MP_FRAME_BARE ? thread->pulse : frame->pulse) == mp_read_pulse();
}

/* Completes the bare frames from this one up, before the thread reads the clock inside them. */
void mp_adopt_frames(struct mp_thread *thread, struct mp_frame *frame);

/* Credits a call that was passed over with the calls inside it, and leaves its parent out of it. */
void mp_book_passed_call(struct mp_thread *thread, const struct mp_frame *frame);
