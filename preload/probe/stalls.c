#include "probe/stalls.h"

#include "probe/sampling.h"
#include "profile/recorded.h"

enum { LONG_CALL_US = 50, WATCHED_AFTER_PULSE = 2 };

static void guess_start(struct mp_thread *thread, struct mp_frame *frame, uint64_t since)
{
    frame->start = thread->guessed_start = since;
    thread->slack = mp_ticks_of_ns(mp_state->kernel_tick_ns);
    frame->flags = (frame->flags & ~MP_FRAME_UNCLOCKED) | MP_FRAME_SAMPLED;
}

/* There was no frame for `ctl` to mark, so the call's recorded part is not known. */
static bool may_have_crossed_switch(uint64_t since)
{
    uint32_t count = mp_load_acquire(&mp_state->switch_count);
    uint64_t age = count ? mp_load(&mp_state->switches[(count - 1) % MP_SWITCHES_KEPT]) >> 1 : 0;
    return mp_load(&mp_state->paused) || since < mp_state->start_tick + age ||
           since < mp_load(&mp_state->reset_tick);
}

struct mp_frame *mp_reopen_if_stalled(struct mp_call call, uint64_t since, uint64_t end)
{
    if (!mp_thread_is_registered())
        return NULL;
    struct mp_thread *thread = mp_self.thread;
    struct mp_sampling_of_thread *sampling = &thread->sampling;
    struct mp_pace *pace = &sampling->paces[mp_detail_probe(call.detail)];
    struct mp_frame *frame =
        mp_is_stall(mp_excess(end, since)) && !may_have_crossed_switch(since)
            ? mp_open_after_the_fact(thread, call, MP_FRAME_GENERAL | MP_FRAME_SKIPPED)
            : NULL;
    if (!frame) {
        mp_watch(thread, pace, NULL, WATCHED_AFTER_PULSE);
        mp_renew_gate(thread, true);
        return NULL;
    }
    guess_start(thread, frame, since);
    frame->pace = mp_ref_of(pace);
    /* The stall of a call inside this one has been booked as if it were the parent's own child. */
    if (sampling->stall_start >= since)
        frame->books.accounted -= sampling->stall_ticks;
    mp_file_if_stalled(thread, frame, end - since);
    return frame;
}

uint64_t mp_leave_passed(const struct mp_passing *passing, uint64_t key, uint64_t result)
{
    uint64_t end = mp_now_ordered();
    struct mp_call call = {mp_detail(passing->probe, key), passing->caller, MP_SLOT(),
                           passing->argument};
    struct mp_frame *frame = mp_reopen_if_stalled(call, passing->since, end);
    if (frame)
        mp_close_general(frame, end, &result);
    return result;
}

void mp_clock_if_stalled(struct mp_thread *thread, struct mp_frame *frame, uint64_t end)
{
    mp_adopt_frames(thread, frame);
    if (frame->pulse == mp_read_pulse())
        return;
    const struct mp_cell *cell = mp_at(frame->cell);
    struct mp_pace *pace = &((struct mp_cell *)mp_at(cell->first_sibling))->pace;
    if (mp_is_stall(mp_excess(end, frame->since))) {
        guess_start(thread, frame, frame->since);
        frame->pace = mp_ref_of(pace);
        frame->weight = 1;
    } else {
        mp_watch(thread, pace, cell, WATCHED_AFTER_PULSE);
        mp_renew_gate(thread, true);
    }
}

/* Where the call has been counted. NULL if a reset has come since. */
static uint64_t *count_of(struct mp_thread *thread, const struct mp_frame *frame)
{
    struct mp_cell *cell = mp_at(frame->cell);
    uint32_t probe = mp_detail_probe(cell->detail);
    bool by_thread =
        probe < MP_THREAD_PACES && mp_at(frame->pace) == &thread->sampling.paces[probe];
    if (frame->flags & MP_FRAME_SKIPPED && by_thread && !(frame->flags & MP_FRAME_CARRIED))
        return mp_has_wrapper(probe) && mp_skipped_since_reset(thread, probe)
                   ? &thread->sampling.gaps[probe].skipped
                   : NULL;
    uint64_t *count = frame->flags & MP_FRAME_SKIPPED ? &cell->gap.skipped : &cell->count;
    return *count && cell->epoch == mp_load(&mp_state->epoch) ? count : NULL;
}

void mp_file_if_stalled(struct mp_thread *thread, struct mp_frame *frame, uint64_t duration)
{
    if (duration < mp_rough_ticks_of_us(LONG_CALL_US))
        return;
    struct mp_cell *before = mp_at(frame->cell);
    bool is_stall = mp_is_stall(duration);
    if (is_stall) {
        frame->weight = 1;
        thread->sampling.stall_start = frame->start;
        thread->sampling.stall_ticks = duration;
    }
    if (!frame->pace)
        return;
    mp_watch(thread, mp_at(frame->pace), before, MP_WATCHED_AFTER_LONG_CALL);
    bool stands_for_itself = (before->sample == 1 || before->sample == MP_SAMPLE_STALLS ||
                              before->detail & MP_DETAIL_CONTENDED) &&
                             !(frame->flags & MP_FRAME_SKIPPED);
    uint64_t *count = is_stall && !stands_for_itself ? count_of(thread, frame) : NULL;
    struct mp_cell *after = count ? mp_cell_at_rate(thread, before, MP_SAMPLE_STALLS) : NULL;
    if (!after)
        return;
    mp_local_add(&after->count, 1);
    mp_local_add(count, -1);
    frame->cell = mp_ref_of(after);
    frame->flags &= ~MP_FRAME_SKIPPED;
    /* Again, since the lower count would read as a gap that has just ended. */
    mp_watch(thread, mp_at(frame->pace), before, MP_WATCHED_AFTER_LONG_CALL);
}
