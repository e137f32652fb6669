#include "features/slow/feature.h"

#include "features/slow/cause.h"
#include "features/slow/slow.h"
#include "features/slow/unexplained.h"
#include "features/slow/waits.h"
#include "features/slow/warmth.h"
#include "probe/probe.h"

static uint64_t timer(struct mp_thread *thread, struct mp_frame *frame, uint64_t now)
{
    if (mp_has_deferred_stacks(thread)) {
        frame->flags |= MP_FRAME_GENERAL;
        if (thread->slow.watched_calls && --thread->slow.watched_calls)
            return 0;
    }
    uint64_t due = mp_watch_call(thread, frame, now);
    /* A signal handler may have deferred a stack meanwhile. */
    return mp_thread_is_registered() && mp_has_deferred_stacks(thread) && thread->slow.watched_calls
               ? 0
               : due;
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
    mp_take_last_reading(thread);
    mp_stop_watching(thread, false);
    mp_forbid_switch_log(thread);
}

static void thread_reuse(struct mp_thread *thread)
{
    thread->slow.taken_stream = 0;
    mp_stop_watching(thread, false);
}

static void thread_release(struct mp_thread *thread)
{
    mp_stop_watching(thread, true);
    mp_unmap_deferred_stacks(thread);
}

static void thread_stop(struct mp_thread *thread)
{
    mp_unwind_deferred_stacks(thread, true);
    if (mp_thread_is_registered() && thread == mp_self.thread)
        mp_take_last_reading(thread);
    if (!thread->next)
        mp_read_process_usage();
    if (mp_ref_of(thread) == mp_state->threads)
        mp_finish_waits();
}

static void take_over(void)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_thread, thread, mp_state->threads) {
        mp_forget_watch(thread);
        mp_forget_deferred_stacks(thread);
    }
    mp_state->slow.ring_pages = 0;
}

const struct mp_feature mp_slow_feature = {
    .forget = mp_forget_warmth,
    .start = mp_start_waits,
    .take_over = take_over,
    .thread_stop = thread_stop,
    .thread_exit = thread_exit,
    .thread_reuse = thread_reuse,
    .thread_release = thread_release,
    .timer = timer,
    .after_call = after_call,
    .long_call = mp_offer_slow_call,
};
