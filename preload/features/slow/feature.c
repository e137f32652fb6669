#include "features/slow/feature.h"

#include "features/locks/older_holds.h"
#include "features/slow/cause.h"
#include "features/slow/slow.h"
#include "probe/probe.h"

enum {
    /* A baseline takes system calls, so they die away: a run of a day has some 300 a thread. */
    BASELINES_PER_AGE = 16,
    SHORTEST_GAP_NS = 100 * 1000,
};

static uint64_t timer(struct mp_thread *thread, struct mp_frame *frame, uint64_t now)
{
    if (mp_has_deferred_stacks(thread)) {
        frame->flags |= MP_FRAME_GENERAL;
        if (thread->slow.watched_calls && --thread->slow.watched_calls)
            return 0;
    }
    if (now < thread->slow.baseline_due)
        return thread->slow.baseline_due;
    /* A release is off the list of holds already, but still has its lock. */
    bool releases = mp_role_of_frame(frame) == MP_ROLE_UNLOCK;
    if (releases && now < thread->slow.baseline_due + mp_ticks_of_ns(SHORTEST_GAP_NS))
        return 0;
    uint64_t gap = (now - mp_state->start_tick) / BASELINES_PER_AGE;
    thread->slow.baseline_due = now + MP_MAX(gap, mp_ticks_of_ns(SHORTEST_GAP_NS));
    mp_take_baseline(thread, !releases && !mp_holds_any_lock(thread));
    mp_discount_since(thread, now);
    /* A signal handler may have deferred a stack meanwhile. */
    return mp_has_deferred_stacks(thread) && thread->slow.watched_calls ? 0
                                                                        : thread->slow.baseline_due;
}

static bool after_call(struct mp_thread *thread, const struct mp_ended_call *call)
{
    /* A lock that this call took is not on the list of holds yet. */
    if (!mp_has_deferred_stacks(thread) || mp_role_has_lock(mp_role_of(call->probe)))
        return false;
    mp_unwind_deferred_stacks(thread, false);
    return true;
}

static void thread_exit(struct mp_thread *thread)
{
    mp_unwind_deferred_stacks(thread, true);
    mp_stop_watching(thread);
}

static void thread_reuse(struct mp_thread *thread)
{
    mp_stop_watching(thread);
    thread->slow.baseline_due = 0;
}

static void thread_release(struct mp_thread *thread)
{
    mp_stop_watching(thread);
    mp_unmap_deferred_stacks(thread);
}

static void thread_stop(struct mp_thread *thread)
{
    mp_unwind_deferred_stacks(thread, true);
}

static void take_over(void)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_thread, thread, mp_state->threads) {
        mp_forget_watch(thread);
        mp_forget_deferred_stacks(thread);
    }
    mp_state->slow.switch_logs = 0;
}

const struct mp_feature mp_slow_feature = {
    .take_over = take_over,
    .thread_stop = thread_stop,
    .thread_exit = thread_exit,
    .thread_reuse = thread_reuse,
    .thread_release = thread_release,
    .timer = timer,
    .after_call = after_call,
    .long_call = mp_offer_slow_call,
};
