#include "record/chores.h"

#include "base/text.h"
#include "events/counters.h"
#include "record/clock.h"
#include "record/excuses.h"
#include "record/older_holds.h"
#include "record/registry.h"
#include "slow/cause.h"
#include "slow/slow.h"
#include "trace/trace.h"

enum {
    /* A baseline takes system calls, so they die away: a run of a day has some 300 a thread. */
    BASELINES_PER_AGE = 16,
    SHORTEST_GAP_NS = 100 * 1000,
    WATCHED_CALLS = 256,
};

void mp_watch_next_calls(struct mp_thread *thread)
{
    thread->watched_calls = WATCHED_CALLS;
    thread->chores_due = 0;
}

uint64_t mp_do_chores_before(struct mp_frame *frame, uint64_t now)
{
    struct mp_thread *thread = mp_self.thread;
    if (mp_has_deferred_stacks(thread)) {
        frame->flags |= MP_FRAME_GENERAL;
        if (thread->watched_calls && --thread->watched_calls)
            return mp_now();
    }
    if (now < thread->baseline_due) {
        thread->chores_due = thread->baseline_due;
        return mp_now();
    }
    /* A release is off the list of holds already, but still has its lock. */
    enum mp_role role = mp_role_of(mp_detail_probe(((struct mp_cell *)mp_at(frame->cell))->detail));
    if (role == MP_ROLE_UNLOCK && now < thread->baseline_due + mp_ticks_of_ns(SHORTEST_GAP_NS))
        return mp_now();
    uint64_t gap = (now - mp_state->start_tick) / BASELINES_PER_AGE;
    gap = MP_MAX(gap, mp_ticks_of_ns(SHORTEST_GAP_NS));
    thread->chores_due = thread->baseline_due = now + gap;
    mp_take_baseline(thread, role != MP_ROLE_UNLOCK && !mp_holds_any_lock(thread));
    mp_excuse(thread, now);
    return mp_now();
}

void mp_do_chores_after(struct mp_thread *thread, uint32_t probe, uint64_t end)
{
    /* A lock that this call took is not on the list of holds yet. */
    bool unwind = mp_has_deferred_stacks(thread) && !mp_role_has_lock(mp_role_of(probe));
    bool drain = mp_state->trace_path && mp_trace_is_due(thread);
    if (!unwind && !drain)
        return;
    if (unwind)
        mp_unwind_deferred_stacks(thread, false);
    if (drain)
        mp_trace_drain(thread, mp_holds_any_lock(thread) || mp_role_has_lock(mp_role_of(probe))
                                   ? MP_FLUSH_IF_FULL
                                   : MP_FLUSH_IF_WORTHWHILE);
    mp_excuse(thread, end);
}

void mp_chores_at_thread_exit(struct mp_thread *thread)
{
    struct mp_aside aside;
    mp_step_aside(&aside);
    mp_unwind_deferred_stacks(thread, true);
    mp_stop_watching(thread);
    mp_counters_at_thread_exit(thread);
    mp_step_back(&aside);
}

void mp_chores_at_reuse(struct mp_thread *thread)
{
    mp_trace_drain(thread, MP_FLUSH_NOW);
    mp_stop_watching(thread);
    mp_close_counters(thread);
    if (thread->older_holds)
        ((struct mp_older_holds *)mp_at(thread->older_holds))->outdated = 1;
    mp_zero(thread->stack_bounds, sizeof thread->stack_bounds);
    thread->chores_due = thread->baseline_due = 0;
}

void mp_chores_at_finish(void)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_thread, thread, mp_state->threads) {
        mp_unwind_deferred_stacks(thread, true);
        mp_trace_drain(thread, MP_FLUSH_NOW);
    }
}
