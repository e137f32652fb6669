/*
 * A slow call is compared with the thread's usage shortly before it, which gives bounds on what
 * fell within it. Once the kernel logs the thread's switches and faults, those readings die away.
 */
#include "features/slow/cause.h"

#include "base/text.h"
#include "features/locks/older_holds.h"
#include "features/slow/baselines.h"
#include "features/slow/glibc_locks.h"
#include "features/slow/schedule.h"
#include "features/slow/switch_log.h"
#include "features/slow/unexplained.h"
#include "features/slow/waits.h"
#include "probe/probe.h"
#include "probe/stacks.h"
#include "runtime/clock.h"
#include "runtime/storage.h"

enum {
    /* In a shorter call, time lost without a switch is not worth a system call. */
    EXACT_FROM_NS = 100 * 1000,
    THREADS_WITH_HEAD_START = 8,
    BLOCKERS = 16,
    REVIEW_EVERY_US = 50 * 1000,
    LAST_READING_AFTER_US = 20 * 1000,
    SWEEP_EVERY_US = 1000 * 1000,
};

struct watch {
    struct mp_switch_log log; /* first: other threads look at it, so it outlives its own */
    uint64_t review_due;
    uint32_t blockers[BLOCKERS]; /* functions that have been shown to block */
    struct mp_baselines baselines;
    struct mp_schedule schedule;
    struct mp_tally tally;
};

static struct watch *watch_of(struct mp_thread *thread, uint64_t now)
{
    struct watch *watch = mp_ensure(&thread->slow.watch, sizeof *watch, thread);
    if (watch && !watch->schedule.us)
        mp_start_schedule(&watch->schedule, now,
                          mp_is_first_image() && mp_state->thread_count <= THREADS_WITH_HEAD_START);
    return watch;
}

static bool add_baseline(struct mp_thread *thread, struct watch *watch, struct mp_usage *usage,
                         const struct mp_usage *last, bool exactly)
{
    if (mp_is_of_vfork_child(usage, last, thread->tid))
        return false;
    mp_mark_switch_log(&watch->log, usage);
    if (!mp_complete_usage(usage, last, exactly))
        return false;
    mp_add_baseline(&watch->baselines, thread, usage);
    mp_tally_reading(&watch->tally, thread, usage);
    return true;
}

static bool take_baseline(struct mp_thread *thread, struct watch *watch, struct mp_usage *usage)
{
    struct mp_usage last;
    bool has_last = mp_newest_baseline(&watch->baselines, &last);
    return mp_read_counts(usage) &&
           add_baseline(thread, watch, usage, has_last ? &last : NULL, false);
}

/* Returns false in a child that a signal handler has forked meanwhile. */
static __attribute__((noinline)) bool do_slow_work(struct mp_thread *thread, struct watch *watch,
                                                   bool opens_log, bool follows_up)
{
    struct mp_aside aside;
    mp_step_aside(&aside);
    bool same_image = mp_is_still_own(thread, &aside);
    if (same_image && opens_log)
        mp_open_switch_log(&watch->log, thread->tid);
    if (same_image && follows_up)
        mp_follow_up(thread);
    mp_step_back(&aside);
    return same_image;
}

/* A thread that has stopped making calls cannot look after its own log. */
static void review_logs(struct watch *own, uint64_t now)
{
    mp_review_switch_log(&own->log, now, true);
    if (now < mp_load(&mp_state->slow.sweep_due))
        return;
    mp_store(&mp_state->slow.sweep_due, now + mp_rough_ticks_of_us(SWEEP_EVERY_US));
    char *state = (char *)mp_state;
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_thread, thread, mp_state->threads) {
        mp_ref ref = mp_load_acquire(&thread->slow.watch);
        if (ref)
            mp_review_switch_log(&((struct watch *)(state + ref))->log, now, false);
    }
}

/* 0 if the thread goes by readings. */
static uint64_t logged_since(const struct mp_thread *thread, const struct watch *watch,
                             uint64_t now)
{
    uint64_t since = mp_logged_since(&watch->log);
    return since && !mp_is_following_up(thread, now) ? since : 0;
}

uint64_t mp_watch_call(struct mp_thread *thread, const struct mp_frame *frame, uint64_t now)
{
    struct watch *watch = watch_of(thread, now);
    if (!watch)
        return UINT64_MAX;
    if (mp_probe_of_frame(frame) == MP_PROBE_CALIBRATION && watch->schedule.due)
        return watch->schedule.due;
    if (mp_load(&mp_state->slow.ring_pages) && now >= watch->review_due) {
        watch->review_due = now + mp_rough_ticks_of_us(REVIEW_EVERY_US);
        review_logs(watch, now);
        mp_discount_since(thread, now);
        now = mp_now();
    }
    uint64_t since = logged_since(thread, watch, now);
    if (since && now < mp_due_beside_log(&watch->schedule, since))
        return mp_next_look_beside_log(&watch->schedule, since, now);
    if (!since && !mp_wants_reading(&watch->schedule, mp_at(frame->cell), now))
        return mp_next_look(&watch->schedule, now);
    struct mp_usage usage;
    bool taken = take_baseline(thread, watch, &usage);
    uint64_t ended = mp_now();
    /* A preemption would have come anyway, so it stays in the calls around this one. */
    mp_discount_since(thread, ended - mp_pay_for_reading(&watch->schedule, now, ended));

    bool opens_log = taken && mp_plan_switch_log(&watch->log, &usage);
    bool follows_up = taken && mp_wants_follow_up(thread, &usage);
    /* A release is off the list of holds already, but still has its lock. */
    if ((opens_log || follows_up) && mp_role_of_frame(frame) != MP_ROLE_UNLOCK &&
        !mp_holds_any_lock(thread) && !mp_is_short_of_stack()) {
        if (!do_slow_work(thread, watch, opens_log, follows_up))
            return 0;
        take_baseline(thread, watch, &usage);
        mp_discount_since(thread, ended);
    }
    return mp_next_look(&watch->schedule, now);
}

static uint64_t detail_of(const struct mp_record *call)
{
    return ((const struct mp_cell *)mp_at(call->cell))->detail;
}

static bool is_known_to_block(const struct watch *watch, const struct mp_record *call)
{
    uint32_t probe = mp_detail_probe(detail_of(call));
    enum mp_role role = mp_role_of(probe);
    return detail_of(call) & MP_DETAIL_CONTENDED || role == MP_ROLE_WAIT || role == MP_ROLE_SLEEP ||
           (!mp_has_wrapper(probe) && watch->blockers[probe % BLOCKERS] == probe);
}

static bool gather_evidence(struct mp_thread *thread, struct watch *watch,
                            const struct mp_record *call, struct mp_usage *after,
                            struct mp_evidence *evidence)
{
    struct mp_usage before, last;
    bool has_before = mp_baseline_before(&watch->baselines, call->start, &before);
    /* A signal handler's reading may be later than this one. */
    bool has_last = mp_baseline_before(&watch->baselines, after->asked, &last);
    if (!add_baseline(thread, watch, after, has_last ? &last : NULL,
                      mp_ns_of_ticks(call->duration) >= EXACT_FROM_NS) ||
        !has_before)
        return false;
    mp_bound_by_usage(&before, after, call->start, call->start + call->duration,
                      is_known_to_block(watch, call), evidence);
    mp_bound_by_switch_log(&watch->log, &before, after, call->start, call->start + call->duration,
                           evidence);
    return true;
}

struct mp_cause mp_find_cause(struct mp_thread *thread, const struct mp_record *call,
                              uint64_t duration, uint64_t slack, struct mp_usage *after)
{
    struct watch *watch = mp_at(thread->slow.watch);
    struct mp_evidence evidence;
    if (!thread->slow.watch || !gather_evidence(thread, watch, call, after, &evidence))
        return (struct mp_cause){.kind = MP_CAUSE_UNKNOWN};
    /* The recorder's own time is no part of the call, and the slack may be none. */
    mp_allow_for(&evidence, mp_ns_of_ticks(mp_excess(call->duration, duration) + slack));
    enum mp_cause_kind kind = mp_judge(&evidence, mp_ns_of_ticks(duration), mp_ns_of_ticks(slack));
    uint32_t probe = mp_detail_probe(detail_of(call));
    if (kind == MP_CAUSE_BLOCKED)
        watch->blockers[probe % BLOCKERS] = probe;
    /* A threshold asks for causes, even at the price of a stall or of a costly log. */
    if (mp_state->slow.threshold_ns &&
        (kind == MP_CAUSE_UNKNOWN || kind == MP_CAUSE_OFF_CPU || kind == MP_CAUSE_PARTLY_OFF))
        watch->log.plan.is_urgent = true;
    return (struct mp_cause){.kind = kind,
                             .waited_for = kind == MP_CAUSE_BLOCKED
                                               ? mp_glibc_lock_of(thread, call, &evidence)
                                               : MP_GLIBC_NONE,
                             .switches = evidence.switches,
                             .faults = evidence.least_faults,
                             .most_faults = kind == MP_CAUSE_ON_CPU ? evidence.most_faults : 0,
                             .off_cpu = MP_MIN(mp_ticks_of_ns(evidence.least_off_ns), duration)};
}

void mp_take_last_reading(struct mp_thread *thread)
{
    struct watch *watch = mp_at(thread->slow.watch);
    struct mp_usage usage;
    if (thread->slow.watch && watch->tally.tick &&
        mp_now() > watch->tally.tick + mp_rough_ticks_of_us(LAST_READING_AFTER_US))
        take_baseline(thread, watch, &usage);
}

void mp_stop_watching(struct mp_thread *thread, bool alone)
{
    mp_clear_waits(thread);
    if (!thread->slow.watch)
        return;
    struct watch *watch = mp_at(thread->slow.watch);
    mp_close_switch_log(&watch->log, alone);
    mp_zero(&watch->review_due, sizeof *watch - offsetof(struct watch, review_due));
}

void mp_forbid_switch_log(struct mp_thread *thread)
{
    if (thread->slow.watch)
        ((struct watch *)mp_at(thread->slow.watch))->log.plan.is_refused = true;
}

void mp_forget_watch(struct mp_thread *thread)
{
    if (thread->slow.watch)
        mp_zero(mp_at(thread->slow.watch), sizeof(struct watch));
}
