/*
 * A function's total counts recursion once, by leaving out the calls inside another of its own.
 * That other call may never return (longjmp, an exception, exit) or not have returned yet, so the
 * time that it would cover is kept track of until it does.
 */
#pragma once

#include "runtime/context.h"

MP_INLINE struct mp_recursion *mp_recursion_of(const struct mp_cell *cell)
{
    return &((struct mp_cell *)mp_at(cell->recursion_cell))->recursion;
}

/* For a named function: flags the call if it is inside another of the same function. */
MP_INLINE void mp_mark_recursion(struct mp_frame *frame, const struct mp_cell *cell)
{
    struct mp_recursion *recursion = mp_recursion_of(cell);
    struct mp_frame *outermost = mp_at(recursion->outermost);
    /* Most often it is this very frame, from the last call. */
    if (mp_likely(outermost == frame))
        return;
    if (!recursion->outermost || outermost->depth >= frame->depth || !outermost->slot ||
        ((const struct mp_cell *)mp_at(outermost->cell))->recursion_cell != cell->recursion_cell) {
        recursion->outermost = mp_ref_of(frame);
        return;
    }
    frame->uncovered = recursion->uncovered;
    frame->flags |= MP_FRAME_RECURSIVE;
    if (!(outermost->flags & MP_FRAME_ENCLOSES)) {
        outermost->uncovered = frame->uncovered;
        outermost->flags |= MP_FRAME_ENCLOSES;
    }
}

/* A call that sampling passed over covers its inner calls too: the timed ones stand for it. */
static inline void mp_close_recursion(const struct mp_frame *frame, uint64_t duration,
                                      uint64_t probes)
{
    if (!(frame->flags & (MP_FRAME_RECURSIVE | MP_FRAME_ENCLOSES)))
        return;
    struct mp_cell *cell = mp_at(frame->cell);
    struct mp_recursion *recursion = mp_recursion_of(cell);
    uint32_t epoch = mp_load(&mp_state->epoch);
    if (recursion->epoch != epoch) {
        recursion->ticks = 0;
        recursion->uncovered_before = recursion->uncovered;
        recursion->epoch = epoch;
    }
    recursion->uncovered = frame->uncovered;
    recursion->uncovered_before = MP_MIN(recursion->uncovered_before, frame->uncovered);
    if ((frame->flags & (MP_FRAME_RECURSIVE | MP_FRAME_SKIPPED)) == MP_FRAME_RECURSIVE) {
        mp_local_add(&cell->recursive, duration);
        mp_local_add(&cell->recursive_probes, probes);
        mp_local_add(&recursion->ticks, duration);
        mp_local_add(&recursion->uncovered, duration);
    }
}
