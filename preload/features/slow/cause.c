/*
 * No call pays for a reading at its entry. Instead the thread's usage is read now and then, which
 * gives bounds on what fell within a call. Where those prove too loose, the kernel is asked to log
 * the thread's switches and faults.
 */
#include "features/slow/cause.h"

#include "arch_local.h"
#include "base/sys.h"
#include "base/text.h"
#include "features/slow/switch_log.h"
#include "probe/overhead.h"
#include "runtime/clock.h"
#include "runtime/storage.h"

enum {
    BASELINES = 16,
    QUICKEST_FAULT_NS = 250,
    QUICKEST_SWITCH_NS = 500,
    /* With a fault this often, they are the cause; with fewer than one this often, they are not. */
    DENSE_FAULTS_NS = 5000,
    SPARSE_FAULTS_NS = 50000,
    /* Opening a log can stall for 10 ms. Unasked, only a long run that stalls anyway gets one. */
    LOG_AFTER_S = 10,
    LOG_FOR_NS = 1000 * 1000,
};

struct usage {
    uint64_t tick, cpu_ns, faults, blocks, preemptions;
};

struct watch {
    struct mp_switch_log log;
    bool log_wanted, log_tried;
    uint64_t taken;
    struct usage baselines[BASELINES];
};

static bool read_usage(struct usage *usage)
{
    struct rusage counts;
    mp_zero(&counts, sizeof counts);
    usage->tick = mp_now();
    if (mp_sys(SYS_getrusage, RUSAGE_THREAD, &counts))
        return false;
    /* getrusage()'s own times are as old as the last timer tick. */
    usage->cpu_ns = mp_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    usage->faults = counts.ru_minflt + counts.ru_majflt;
    usage->blocks = counts.ru_nvcsw;
    usage->preemptions = counts.ru_nivcsw;
    return usage->cpu_ns != 0;
}

static void remember(struct watch *watch, const struct usage *usage)
{
    struct usage *baseline = &watch->baselines[mp_local_fetch_add(&watch->taken, 1) % BASELINES];
    baseline->tick = 0;
    mp_compiler_barrier();
    mp_copy(&baseline->cpu_ns, &usage->cpu_ns, sizeof *usage - sizeof usage->tick);
    mp_store_release(&baseline->tick, usage->tick);
}

void mp_take_baseline(struct mp_thread *thread, bool may_stall)
{
    struct watch *watch = mp_ensure(&thread->slow.watch, sizeof *watch, thread);
    if (!watch)
        return;
    if (watch->log_wanted && !watch->log_tried && may_stall) {
        watch->log_tried = true;
        mp_open_switch_log(&watch->log, thread->tid);
    }
    struct usage usage;
    if (read_usage(&usage))
        remember(watch, &usage);
}

/* From the usage over a stretch that includes the call. */
static bool bound_by_usage(struct watch *watch, uint64_t start, uint64_t end,
                           struct mp_evidence *evidence)
{
    const struct usage *before = NULL;
    for (const struct usage *at = watch->baselines; at < watch->baselines + BASELINES; at++)
        if (at->tick && at->tick <= start && (!before || at->tick > before->tick))
            before = at;
    struct usage after;
    if (!before || !read_usage(&after))
        return false;
    uint64_t whole = mp_ns_of_ticks(mp_now() - before->tick), call = mp_ns_of_ticks(end - start);
    uint64_t cpu = after.cpu_ns - before->cpu_ns;
    uint64_t outside = MP_MIN(mp_excess(whole, call), cpu);
    evidence->blocked = after.blocks != before->blocks;
    evidence->preempted = after.preemptions != before->preemptions;
    evidence->least_off_ns = mp_excess(call, cpu);
    evidence->most_off_ns = mp_excess(whole, cpu);
    evidence->switches = evidence->least_off_ns && (evidence->blocked || evidence->preempted);
    evidence->most_faults = after.faults - before->faults;
    evidence->least_faults = mp_excess(evidence->most_faults, outside / QUICKEST_FAULT_NS);
    /* Time off the CPU with no switch was taken by a hypervisor: there is no word for that. */
    if (!evidence->switches)
        evidence->least_off_ns = 0;
    remember(watch, &after);
    return true;
}

static enum mp_cause_kind judge(const struct mp_evidence *evidence, uint64_t ns)
{
    if (2 * evidence->least_off_ns >= ns)
        return evidence->blocked == evidence->preempted ? MP_CAUSE_SWITCHED
               : evidence->blocked                      ? MP_CAUSE_BLOCKED
                                                        : MP_CAUSE_PREEMPTED;
    if (2 * evidence->most_off_ns >= ns)
        return MP_CAUSE_UNKNOWN;
    if (evidence->least_faults * DENSE_FAULTS_NS >= ns - evidence->least_off_ns)
        return MP_CAUSE_FAULTS;
    return evidence->most_faults * SPARSE_FAULTS_NS < ns ? MP_CAUSE_RUNNING : MP_CAUSE_UNKNOWN;
}

/* Any of it may have fallen in the recorder's own time, which is no part of the call. */
static void allow_for_overhead(struct mp_evidence *evidence, uint64_t overhead_ns)
{
    evidence->least_off_ns = mp_excess(evidence->least_off_ns, overhead_ns);
    evidence->least_faults = mp_excess(evidence->least_faults, overhead_ns / QUICKEST_FAULT_NS);
    evidence->switches = MP_MAX(mp_excess(evidence->switches, overhead_ns / QUICKEST_SWITCH_NS),
                                (uint64_t)(evidence->least_off_ns > 0));
}

struct mp_cause mp_find_cause(struct mp_thread *thread, uint64_t start, uint64_t end,
                              uint64_t duration)
{
    struct watch *watch = thread->slow.watch ? mp_at(thread->slow.watch) : NULL;
    struct mp_evidence evidence;
    uint64_t ns = mp_ns_of_ticks(duration);
    if (!watch || !ns ||
        !(mp_read_switch_log(&watch->log, start, end, &evidence) ||
          bound_by_usage(watch, start, end, &evidence)))
        return (struct mp_cause){.kind = MP_CAUSE_UNKNOWN};
    allow_for_overhead(&evidence, mp_ns_of_ticks(end - start - duration));
    enum mp_cause_kind kind = judge(&evidence, ns);
    bool long_run = end - mp_state->start_tick > LOG_AFTER_S * mp_state->hz;
    bool matters = mp_state->slow.threshold_ns || (long_run && ns > LOG_FOR_NS);
    if (kind == MP_CAUSE_UNKNOWN && matters && !watch->log_wanted) {
        watch->log_wanted = true;
        thread->timer_due = thread->slow.baseline_due = 0;
    }
    return (struct mp_cause){kind, evidence.switches, evidence.least_faults,
                             MP_MIN(mp_ticks_of_ns(evidence.least_off_ns), duration)};
}

void mp_stop_watching(struct mp_thread *thread)
{
    if (!thread->slow.watch)
        return;
    struct watch *watch = mp_at(thread->slow.watch);
    mp_close_switch_log(&watch->log);
    mp_zero(watch, sizeof *watch);
}

void mp_forget_watch(struct mp_thread *thread)
{
    if (thread->slow.watch)
        mp_zero(mp_at(thread->slow.watch), sizeof(struct watch));
}
