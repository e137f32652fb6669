#include "features/slow/switch_log.h"

#include "base/text.h"
#include "features/slow/elapsed.h"
#include "features/slow/warmth.h"
#include "probe/overhead.h"
#include "probe/stacks.h"
#include "runtime/clock.h"
#include "runtime/context.h"

enum {
    /* Records a second, by ring. Each takes about 1 us, and a switch makes two. */
    OPEN_UP_TO = 6000,
    CLOSE_FROM = 10000,
    FAULTS_OPEN_UP_TO = 2500,
    FAULTS_CLOSE_FROM = 5000,
    /* A threshold that the readings cannot serve allows this many times more; no calls, less. */
    URGENT_FACTOR = 10,
    IDLE_DIVISOR = 10,
    COARSE_PERIOD = 128,
    MEDIUM_PERIOD = 8,
    /* A thread is judged over this long, which each setback doubles. */
    TRIAL_MS = 100,
    TRIAL_READINGS = 64,
    MOST_SETBACKS = 10,
    REVIEW_MS = 250,
    IDLE_MS = 2000,
};

static bool claim(struct mp_switch_log *log)
{
    return !mp_exchange(&log->claimed, 1);
}

static void release(struct mp_switch_log *log)
{
    mp_store_release(&log->claimed, 0);
}

static bool is_open(const struct mp_switch_log *log, int ring)
{
    return log->plan.owns_rings && mp_load(&log->rings[ring].page);
}

uint64_t mp_logged_since(const struct mp_switch_log *log)
{
    return is_open(log, MP_SWITCH_RING) && !mp_load(&log->claimed) ? log->plan.trusted_since : 0;
}

static void choose_periods(struct mp_switch_log *log, const struct mp_usage *usage, uint64_t ms)
{
    struct mp_log_plan *plan = &log->plan;
    uint64_t factor = plan->is_urgent ? URGENT_FACTOR : 1;
    uint64_t faults = usage->faults - plan->faults;
    uint64_t records =
        2 * (usage->blocks + usage->preemptions - plan->switches) + faults / COARSE_PERIOD;
    uint64_t room = factor * FAULTS_OPEN_UP_TO * ms / 1000;
    plan->periods[MP_FAULT_RING] = faults <= room                   ? 1
                                   : faults / MEDIUM_PERIOD <= room ? MEDIUM_PERIOD
                                                                    : 0;
    bool wanted = is_open(log, MP_SWITCH_RING) ? plan->periods[MP_FAULT_RING]
                                               : records <= factor * OPEN_UP_TO * ms / 1000;
    plan->periods[MP_SWITCH_RING] = wanted ? COARSE_PERIOD : 0;
}

bool mp_plan_switch_log(struct mp_switch_log *log, const struct mp_usage *usage)
{
    struct mp_log_plan *plan = &log->plan;
    if (plan->is_refused)
        return false;
    if (plan->is_urgent && !plan->was_tried) {
        plan->periods[MP_SWITCH_RING] = COARSE_PERIOD;
        plan->periods[MP_FAULT_RING] = MEDIUM_PERIOD;
        return true;
    }
    int missing = is_open(log, MP_SWITCH_RING) ? MP_FAULT_RING : MP_SWITCH_RING;
    plan->readings += plan->readings < TRIAL_READINGS;
    if (plan->since && plan->readings < TRIAL_READINGS && missing == MP_SWITCH_RING)
        return plan->periods[MP_SWITCH_RING];
    uint64_t ms = mp_ms_between(plan->since, usage->asked);
    if (plan->since && ms < (uint64_t)TRIAL_MS << mp_load(&log->setbacks[missing]))
        return plan->periods[MP_SWITCH_RING];
    plan->periods[MP_SWITCH_RING] = 0;
    if (plan->since && !is_open(log, missing) && mp_may_find_warmth(usage->asked))
        choose_periods(log, usage, ms);
    plan->readings = 0;
    plan->since = usage->asked;
    plan->switches = usage->blocks + usage->preemptions;
    plan->faults = usage->faults;
    return plan->periods[MP_SWITCH_RING];
}

static void set_back(struct mp_switch_log *log, int ring)
{
    mp_store(&log->setbacks[ring], MP_MIN(log->setbacks[ring] + 1, (uint32_t)MOST_SETBACKS));
}

static void close_rings(struct mp_switch_log *log)
{
    for (int i = 0; i < MP_RINGS; i++)
        mp_close_ring(&log->rings[i]);
}

static void open_rings(struct mp_switch_log *log, uint32_t tid)
{
    struct mp_log_plan *plan = &log->plan;
    if (!plan->owns_rings)
        close_rings(log);
    plan->owns_rings = true;
    bool was_open = is_open(log, MP_SWITCH_RING);
    for (int i = 0; i < MP_RINGS; i++)
        if (!log->rings[i].page)
            log->rings[i] = (struct mp_ring){NULL, 0, plan->periods[i], i == MP_SWITCH_RING};
    plan->is_refused = !mp_open_rings(log->rings, MP_RINGS, tid);
    log->allowance = plan->is_urgent ? URGENT_FACTOR : 1;
    log->reviewed = mp_now();
    for (int i = 0; i < MP_RINGS; i++) {
        log->reviewed_records[i] = mp_ring_records(&log->rings[i]);
        if (!log->rings[i].page && log->rings[i].period)
            set_back(log, i);
    }
    if (!was_open)
        plan->trusted_since = log->reviewed;
}

void mp_open_switch_log(struct mp_switch_log *log, uint32_t tid)
{
    struct mp_log_plan *plan = &log->plan;
    enum mp_warmth warmth =
        plan->is_urgent && !plan->was_tried ? MP_MAY_OPEN : mp_seek_warmth(mp_now());
    if (warmth == MP_WARMING)
        return;
    if (warmth == MP_MAY_OPEN && plan->periods[MP_SWITCH_RING] && claim(log)) {
        open_rings(log, tid);
        plan->was_tried = true;
        release(log);
    }
    plan->periods[MP_SWITCH_RING] = 0;
}

static __attribute__((noinline)) void give_up_ring(struct mp_switch_log *log, int ring)
{
    struct mp_aside aside;
    mp_step_aside(&aside);
    /* A signal handler may have forked. */
    if (aside.stamp == mp_image.stamp) {
        mp_close_ring(&log->rings[MP_FAULT_RING]);
        mp_close_ring(&log->rings[ring]);
        set_back(log, ring);
    }
    mp_step_back(&aside);
}

void mp_review_switch_log(struct mp_switch_log *log, uint64_t now, bool is_own)
{
    static const uint32_t most[MP_RINGS] = {CLOSE_FROM, FAULTS_CLOSE_FROM};
    if (!mp_load(&log->rings[MP_SWITCH_RING].page) ||
        mp_ms_between(mp_load(&log->reviewed), now) < (is_own ? REVIEW_MS : IDLE_MS) || !claim(log))
        return;
    uint64_t ms = mp_ms_between(log->reviewed, now);
    mp_store(&log->reviewed, now);
    for (int i = 0; i < MP_RINGS; i++) {
        uint64_t records = mp_ring_records(&log->rings[i]);
        uint64_t rate = is_own ? most[i] * log->allowance : most[i] / IDLE_DIVISOR;
        if (ms >= REVIEW_MS && mp_excess(records, log->reviewed_records[i]) > rate * ms / 1000 &&
            !mp_is_short_of_stack())
            give_up_ring(log, i);
        log->reviewed_records[i] = records;
    }
    release(log);
}

void mp_mark_switch_log(struct mp_switch_log *log, struct mp_usage *usage)
{
    usage->marked = 0;
    if (!is_open(log, MP_SWITCH_RING) || !claim(log))
        return;
    usage->marked = mp_now();
    for (int i = 0; i < MP_RINGS; i++)
        usage->records[i] = mp_ring_records(&log->rings[i]);
    release(log);
}

static bool covers(const struct mp_ring *ring, const struct mp_usage *before)
{
    return ring->page && before->marked > ring->since;
}

static void add_switches(struct mp_evidence *evidence, const struct mp_ring_summary *logged)
{
    /* The readings know of interrupts too. */
    evidence->least_off_ns = MP_MAX(evidence->least_off_ns, logged->off_ns);
    if (logged->unseen_ns) {
        evidence->switches = MP_MAX(evidence->switches, logged->switches);
        evidence->most_off_ns =
            MP_MAX(evidence->least_off_ns,
                   MP_MIN(evidence->most_off_ns, logged->off_ns + logged->unseen_ns));
        return;
    }
    evidence->switches = logged->switches;
    evidence->most_off_ns = evidence->least_off_ns;
    evidence->interrupted = evidence->least_off_ns > 2 * logged->off_ns;
    /* Where the two disagree on the kind of switch, the readings' word stands. */
    if (logged->blocked <= evidence->blocked && logged->preempted <= evidence->preempted) {
        evidence->blocked = logged->blocked;
        evidence->preempted = logged->preempted;
    }
}

/*
 * A ring lacks the faults that the kernel takes for the thread, so it cannot show that a call had
 * few. It can show that those which the readings count came before the call.
 */
static void add_faults(struct mp_evidence *evidence, const struct mp_ring *ring,
                       const struct mp_ring_summary *logged, const struct mp_usage *before)
{
    uint64_t earlier = ring->has_switches
                           ? 0
                           : mp_least_faults(ring, mp_excess(logged->records_before,
                                                             before->records[MP_FAULT_RING]));
    /* It also has those that end in a signal, which the readings do not count. */
    if (earlier + logged->least_faults > evidence->most_faults)
        return;
    evidence->most_faults -= earlier;
    evidence->least_faults =
        MP_MIN(MP_MAX(evidence->least_faults, logged->least_faults), evidence->most_faults);
}

void mp_bound_by_switch_log(struct mp_switch_log *log, const struct mp_usage *before,
                            const struct mp_usage *after, uint64_t start, uint64_t end,
                            struct mp_evidence *evidence)
{
    struct mp_stretch stretch;
    if (!is_open(log, MP_SWITCH_RING) || !mp_stretch_of_ticks(start, end, &stretch) || !claim(log))
        return;
    for (const struct mp_ring *ring = log->rings;
         ring < log->rings + MP_RINGS && covers(ring, before); ring++) {
        struct mp_ring_summary logged;
        /* The program may have switched its perf events off. */
        bool whole =
            !ring->has_switches || mp_ring_records(ring) - before->records[MP_SWITCH_RING] >=
                                       2 * mp_switches_between(before, after);
        bool usable = whole && mp_sum_up_ring(ring, stretch, &logged);
        if (ring->has_switches && (!usable || logged.unseen_ns))
            log->plan.trusted_since = end;
        if (!usable)
            break;
        if (ring->has_switches)
            add_switches(evidence, &logged);
        add_faults(evidence, ring, &logged, before);
    }
    release(log);
}

void mp_close_switch_log(struct mp_switch_log *log, bool alone)
{
    mp_zero(&log->plan, sizeof log->plan);
    /* Otherwise it is left to the next thread that has this state. */
    if (!claim(log) && !alone)
        return;
    close_rings(log);
    mp_zero(log->setbacks, sizeof log->setbacks);
    release(log);
}
