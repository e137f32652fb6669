/* The general path, as a call ends. */
#include "probe/probe.h"

#include "probe/budget.h"
#include "probe/crossing.h"
#include "probe/stalls.h"
#include "probe/timeline.h"

/* Returns when the program goes on. */
static uint64_t add_time_general(struct mp_cell *cell, uint64_t duration, uint64_t start,
                                 uint64_t end, uint64_t argument)
{
    struct mp_thread *thread = mp_self.thread;
    /* `ctl reset` has come as the call ended, which goes with the rest of its cell. */
    if (cell->epoch != mp_load(&mp_state->epoch))
        return end;
    if (end >= cell->interval_end)
        mp_timeline_advance(cell, end);
    mp_raise_to(&cell->recent_max, duration);
    mp_histogram_add(thread, &cell->time, duration);
    struct mp_record call = {start, end - start, argument, mp_ref_of(cell), 0};
    uint64_t ceiling = UINT64_MAX;
    MP_EACH_FEATURE (feature, long_call) {
        uint64_t wanted_above = feature->long_call(thread, &call, duration);
        ceiling = MP_MIN(ceiling, wanted_above);
    }
    cell->quick_below = 0;
    cell->ceiling = MP_MIN(cell->recent_max, ceiling);
    /* A new bucket may have meant growing the state, which is not the enclosing call's doing. */
    mp_discount_since(thread, end);
    return mp_resumed_after(end);
}

uint64_t mp_close_timed(struct mp_thread *thread, struct mp_frame *frame, uint64_t end,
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
        return add_time_general(cell, duration, record.start, end, record.argument);
    if (cell->time.dense)
        cell->quick_below = MP_MIN(cell->ceiling, (uint64_t)MP_DENSE_VALUES - 1) + 1;
    return end;
}

static struct mp_cost cost_of(const struct mp_frame *frame)
{
    uint32_t probe = mp_probe_of_frame(frame);
    struct mp_cost cost = mp_state->costs[mp_cost_kind_of(probe, mp_role_of(probe))];
    cost.whole += mp_state->costs[MP_COST_GENERAL].whole;
    if (frame->flags & MP_FRAME_JOINED)
        cost.whole = 0;
    return cost;
}

/* Makes what the call has just added to its parent's books stand for `weight` calls. */
static void weigh(struct mp_books *books, struct mp_books before, uint64_t duration,
                  uint64_t probes, uint32_t weight)
{
    if (!weight) {
        books->accounted = before.accounted;
        books->accounted_probes = before.accounted_probes;
        return;
    }
    /* The others had no probes to speak of. */
    int64_t net = (int64_t)(duration * MP_PARTS_PER_TICK - probes);
    books->accounted += (uint64_t)((int64_t)((uint64_t)net * (weight - 1)) / MP_PARTS_PER_TICK);
}

static void close_clocked(struct mp_thread *thread, struct mp_frame *frame, uint64_t end,
                          uint64_t overhead)
{
    uint64_t duration =
        frame->start && end > frame->start + overhead ? end - frame->start - overhead : 0;
    bool sampled = frame->flags & MP_FRAME_SAMPLED, skipped = frame->flags & MP_FRAME_SKIPPED;
    if (sampled)
        mp_file_if_stalled(thread, frame, duration);
    struct mp_books *books = &thread->books, before = frame->books;
    struct mp_cost cost = cost_of(frame);
    uint64_t probes = books->probes - before.probes + cost.inside;
    uint32_t weight = frame->weight;
    const struct mp_pace *pace = frame->pace ? mp_at(frame->pace) : NULL;
    bool unchosen = skipped || (pace && pace->rate > 1 &&
                                ((const struct mp_cell *)mp_at(frame->cell))->sample == 1);
    mp_close_recursion(frame, duration, probes);
    /* The call that it forwarded to has the same readings, or would have had if it were timed. */
    if (sampled && frame->flags & MP_FRAME_FORWARDS && books->probes != before.probes) {
        books->accounted = before.accounted + duration;
        books->accounted_probes = before.accounted_probes + probes;
    }
    /* A stall has lost the flag above. */
    if (frame->flags & MP_FRAME_SKIPPED) {
        mp_book_passed_call(thread, frame);
        books->accounted += duration;
        books->accounted_probes += probes;
        books->probes += cost.whole;
        mp_pop_frame(thread, frame);
    } else {
        if (overhead)
            mp_log_overhead_inside(thread, overhead);
        mp_close_timed(thread, frame, end, overhead, cost, sampled);
    }
    if (sampled && mp_thread_is_registered()) {
        weigh(books, before, duration, probes, weight);
        mp_renew_gate(thread, unchosen);
        if (pace && !skipped)
            mp_note_closing(&thread->sampling.budget, mp_excess(thread->read_at, end));
    }
}

static void close_frame(struct mp_thread *thread, struct mp_frame *frame, uint64_t end,
                        const uint64_t *result)
{
    const struct mp_ended_call call = {mp_probe_of_frame(frame), result};
    if (frame->flags & MP_FRAME_UNCLOCKED)
        mp_clock_if_stalled(thread, frame, end);
    bool crossed = mp_load_acquire(&frame->flags) & MP_FRAME_CROSSED;
    if (mp_unlikely(crossed))
        mp_carry_over_reset(thread, frame);
    uint64_t overhead = mp_settle_overhead(frame);
    /* A call that this one jumped to has ended with it, and has been recorded since. */
    if (overhead)
        end = mp_resumed_after(end);
    /* Not passed on to the enclosing call, which has crossed the same switches. */
    if (mp_unlikely(crossed))
        overhead += mp_unrecorded_part(frame, end);
    if (frame->flags & MP_FRAME_UNCLOCKED)
        mp_close_unclocked(thread, frame);
    else
        close_clocked(thread, frame, end, overhead);
    bool took_time = false;
    MP_EACH_FEATURE (feature, after_call)
        took_time |= feature->after_call(thread, &call);
    if (took_time)
        mp_discount_since(thread, end);
}

static __attribute__((noinline)) void close_metered(struct mp_thread *thread,
                                                    struct mp_frame *frame, uint64_t end,
                                                    const uint64_t *result)
{
    struct mp_event_reading resume_at[MP_MAX_EVENTS];
    bool nested = mp_meter->leave(thread, frame, resume_at);
    close_frame(thread, frame, end, result);
    if (nested)
        mp_meter->resume(thread, resume_at);
    mp_discount_since(thread, end);
}

void mp_close_general(struct mp_frame *frame, uint64_t end, const uint64_t *result)
{
    if (mp_meter && !(frame->flags & MP_FRAME_SKIPPED))
        close_metered(mp_self.thread, frame, end, result);
    else
        close_frame(mp_self.thread, frame, end, result);
}

void mp_leave_general(struct mp_frame *frame, uintptr_t slot, uint64_t end, uint64_t result,
                      enum mp_cost_kind kind)
{
    if (mp_frame_is_open(frame, slot) && !frame->flags)
        mp_close_timed(mp_self.thread, frame, end, 0, mp_state->costs[kind], false);
    else if (mp_own_open_frame(frame, slot))
        mp_close_general(frame, end, &result);
}

bool mp_own_open_frame(struct mp_frame *frame, uintptr_t slot)
{
    if (!frame || !mp_thread_is_registered())
        return false;
    /* By address alone until it is found: after a fork it is in a mapping that has gone. */
    const struct mp_frame *at = mp_at(mp_self.thread->top);
    while (at != frame && at->up)
        at = mp_at(at->up);
    if (at != frame || frame->slot != slot)
        return false;
    mp_drop_calls_above(mp_self.thread, frame);
    return true;
}
