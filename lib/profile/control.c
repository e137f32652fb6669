/* Steering a running process. Only stores that its threads can meet at any moment are made. */
#include "profile/live.h"

#include "base/text.h"
#include "profile/parts.h"
#include "profile/recorded.h"
#include "profile/section.h"

/*
 * The flag sends a call's end down the general path, so that no other call pays for a check. If the
 * frame has just passed to a new call, the mark is as true of that one.
 */
static void mark_open_calls(struct mp_view *view, uint64_t now)
{
    uint64_t paused = mp_paused_at(view->state, now);
    MP_EACH_LINKED (view, struct mp_thread, thread, view->state->threads) {
        struct mp_frame *frame = &thread->root;
        while ((frame = mp_view_open_inside(view, frame))) {
            mp_store(&view->state->crossed, 1);
            if (mp_load(&frame->flags) & MP_FRAME_CROSSED)
                continue;
            mp_store(&frame->paused_before, paused);
            __atomic_fetch_or(&frame->flags, MP_FRAME_CROSSED, __ATOMIC_RELEASE);
        }
    }
}

void mp_state_set_paused(struct mp_state *state, bool paused)
{
    uint64_t age = mp_age_at(state, mp_state_now(state)), word = mp_load(&state->recorded);
    mp_store(&state->recorded, mp_recorded_word(mp_recorded_ticks(word, age), age, paused));
    if (paused != (word & 1)) {
        uint32_t count = mp_load(&state->switch_count);
        mp_store(&state->switches[count % MP_SWITCHES_KEPT], age << 1 | paused);
        mp_store_release(&state->switch_count, count + 1);
    }
    mp_store_release(&state->paused, paused);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

bool mp_live_set_recording(struct mp_live *live, bool recording)
{
    struct mp_view view = mp_view_of(live->base, live->size);
    struct mp_state *state = view.state;
    bool moves = recording == (state->paused != 0);
    MP_EACH_PART (part, before_resume) {
        if (recording && moves)
            part->before_resume(&view);
    }
    uint64_t now = mp_state_now(state);
    mp_state_set_paused(state, !recording);
    if (!recording)
        mark_open_calls(&view, now);
    return moves;
}

static void reset_timeline(const struct mp_view *view, const struct mp_timeline *timeline)
{
    for (uint32_t index = 0; index < MP_INTERVAL_PAGES * MP_INTERVALS_PER_PAGE; index++) {
        struct mp_interval *interval = mp_view_interval(view, timeline, index);
        if (!interval)
            continue;
        interval->sum = interval->max = 0;
        for (size_t octave = 0; octave < MP_OCTAVES; octave++) {
            uint64_t *counts = mp_view_at(view, interval->octaves[octave], MP_LINE);
            if (counts)
                mp_zero(counts, sizeof *counts * MP_COARSE_PER_OCTAVE);
        }
    }
}

void mp_live_reset(struct mp_live *live)
{
    struct mp_view view = mp_view_of(live->base, live->size);
    struct mp_state *state = view.state;
    uint64_t now = MP_MAX(mp_state_now(state), state->start_tick);
    MP_EACH_LINKED (&view, struct mp_thread, thread, state->threads) {
        thread->books_at_reset = thread->books;
        mp_store(&thread->overhead_at_reset, mp_load(&thread->overhead));
    }
    mp_store(&state->recorded_at_reset, mp_recorded_at(state, now));
    mp_store(&state->reset_tick, now);
    mp_store(&state->crossed, 0);
    mp_store(&state->pool.vacant_ticks, 0);
    mark_open_calls(&view, now);
    /* Cells of an earlier epoch are left out of dumps, and their owners clear them on next use. */
    __atomic_fetch_add(&state->epoch, 1, __ATOMIC_SEQ_CST);
    MP_EACH_LINKED (&view, struct mp_thread, thread, state->threads) {
        MP_EACH_LINKED (&view, struct mp_cell, cell, thread->cells)
            mp_store(&cell->match, 0);
        for (size_t probe = 0; probe < MP_CATALOG_SIZE; probe++)
            mp_store(&thread->sampling.skipped_at_reset[probe],
                     mp_load(&thread->sampling.gaps[probe].skipped));
    }
    struct mp_function *function;
    for (uint32_t probe = 0; (function = mp_view_function(&view, probe)); probe++) {
        mp_store(&function->calls_without_cell, 0);
        mp_store(&function->measured, mp_recorded_afresh(function->measured));
        for (size_t i = 0; i < MP_COUNT(function->timelines); i++)
            MP_EACH_LINKED (&view, struct mp_timeline, timeline, function->timelines[i])
                reset_timeline(&view, timeline);
    }
    MP_EACH_PART (part, reset)
        part->reset(&view);
}
