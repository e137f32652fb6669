#include "features/slow/usage.h"

#include "base/sys.h"
#include "base/text.h"
#include "features/slow/elapsed.h"
#include "probe/overhead.h"
#include "runtime/clock.h"

enum {
    NS_PER_US = 1000,
    NS_PER_S = 1000 * 1000 * 1000,
    LONG_GAP_NS = 500 * 1000,
    STEADY_FOR_NS = 2 * 1000 * 1000,
    TICK_NS = 4 * 1000 * 1000,
    CLOCK_EVERY_NS = 12 * 1000 * 1000,
    /* The scheduler's clock and ours are not read at the same moment. */
    CLOCKS_AGREE_NS = 3000,
    ROUNDED_OFF_NS = 2 * NS_PER_US,
    /* A thread that has not switched for this many gaps is not taken to have done so in this one.
     */
    CALM_GAPS = 16,
    SHORTEST_ROUND_TRIP_NS = 2000,
    SLOW_READING_NS = 5000,
};

static uint64_t ns_of_timeval(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

uint64_t mp_cpu_ns_of(const struct rusage *counts)
{
    return ns_of_timeval(counts->ru_utime) + ns_of_timeval(counts->ru_stime);
}

bool mp_read_counts(struct mp_usage *usage)
{
    struct rusage counts;
    /* Now, so that a new page of stack faults before the count is taken. */
    counts.ru_utime = counts.ru_stime = (struct timeval){0, 0};
    counts.ru_minflt = counts.ru_majflt = counts.ru_nvcsw = counts.ru_nivcsw = 0;
    usage->asked = mp_now();
    if (mp_sys(SYS_getrusage, RUSAGE_THREAD, &counts))
        return false;
    usage->answered = mp_now();
    usage->faults = counts.ru_minflt + counts.ru_majflt;
    usage->major_faults = counts.ru_majflt;
    usage->blocks = counts.ru_nvcsw;
    usage->preemptions = counts.ru_nivcsw;
    usage->booked_ns = mp_cpu_ns_of(&counts);
    return true;
}

bool mp_is_of_vfork_child(const struct mp_usage *usage, const struct mp_usage *last, uint32_t tid)
{
    /* A child began after the last reading, so it has had no more time than has passed since. */
    if (last && usage->booked_ns > 2 * mp_ns_between(last->asked, usage->answered))
        return false;
    long own = mp_sys(SYS_gettid, 0);
    return own > 0 && own != tid;
}

/*
 * Asking for the exact time also makes the scheduler check the thread's slice. Done at every
 * reading, that would move preemptions out of the calls. So a thread that has not been switched is
 * taken to have run, which is checked just after a tick, or when a hypervisor may have stopped it.
 */
static bool needs_clock(const struct mp_usage *usage, const struct mp_usage *last, uint64_t gap_ns)
{
    if (mp_switches_between(last, usage))
        return true;
    if (gap_ns < LONG_GAP_NS)
        return usage->booked_ns > (last->doubt_ns ? last->booked_ns : last->cpu_ns);
    return gap_ns > TICK_NS || mp_ns_between(last->paused, last->asked) > STEADY_FOR_NS ||
           mp_ns_between(last->clocked, usage->asked) > CLOCK_EVERY_NS;
}

bool mp_complete_usage(struct mp_usage *usage, const struct mp_usage *last, bool exactly)
{
    uint64_t gap_ns = last ? mp_ns_between(last->cpu_tick, usage->asked) : 0;
    usage->paused = last && gap_ns < LONG_GAP_NS ? last->paused : usage->asked;
    usage->blocked = !last ? 0 : usage->blocks != last->blocks ? usage->asked : last->blocked;
    usage->preempted = !last                                     ? 0
                       : usage->preemptions != last->preemptions ? usage->asked
                                                                 : last->preempted;
    if (last && !exactly && !needs_clock(usage, last, gap_ns)) {
        usage->cpu_ns = last->cpu_ns + gap_ns;
        usage->cpu_tick = usage->asked;
        usage->doubt_ns = MP_MAX(last->doubt_ns, gap_ns);
        usage->clocked = last->clocked;
        return true;
    }
    usage->cpu_tick = mp_now();
    usage->cpu_ns = mp_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    usage->clocked = mp_now();
    usage->doubt_ns = 0;
    return usage->cpu_ns != 0;
}

/* The kernel books a thread's time at each switch, so it has had none in the time not booked. */
static uint64_t unbroken_ns_before(const struct mp_usage *after, uint64_t end)
{
    return after->clocked < after->answered
               ? 0
               : mp_excess(after->cpu_ns,
                           after->booked_ns + ROUNDED_OFF_NS + mp_ns_between(end, after->clocked));
}

static void bound_time_off(const struct mp_usage *before, const struct mp_usage *after,
                           uint64_t start, uint64_t end, struct mp_evidence *evidence)
{
    uint64_t call = mp_ns_between(start, end),
             whole = mp_ns_between(before->cpu_tick, after->cpu_tick);
    uint64_t cpu = mp_excess(after->cpu_ns, before->cpu_ns);
    evidence->least_off_ns = mp_excess(call, cpu + CLOCKS_AGREE_NS);
    /* Time that is lost without a switch counts as running, unless it is shown to be in the call.
     */
    if (mp_switches_between(before, after))
        evidence->most_off_ns = MP_MIN(mp_excess(whole, cpu) + CLOCKS_AGREE_NS,
                                       mp_excess(call, unbroken_ns_before(after, end)));
    else
        evidence->least_off_ns = mp_excess(evidence->least_off_ns, before->doubt_ns);
}

/* Whether that many switches may all have come in the `lead_ns` before a call. */
static bool may_fit(uint64_t switches, uint64_t last_switch, uint64_t start, uint64_t lead_ns)
{
    return !switches || (last_switch && switches <= lead_ns / SHORTEST_ROUND_TRIP_NS &&
                         mp_ns_between(last_switch, start) < CALM_GAPS * lead_ns);
}

void mp_bound_by_usage(const struct mp_usage *before, const struct mp_usage *after, uint64_t start,
                       uint64_t end, bool waits, struct mp_evidence *evidence)
{
    mp_zero(evidence, sizeof *evidence);
    bound_time_off(before, after, start, end, evidence);
    evidence->blocked = after->blocks != before->blocks;
    evidence->preempted = after->preemptions != before->preemptions;
    /* The switches may have come before the call, and a hypervisor have taken the time in it. */
    uint64_t lead_ns = mp_ns_between(MP_MAX(before->answered, before->clocked), start);
    bool blocked_before = may_fit(after->blocks - before->blocks, before->blocked, start, lead_ns);
    evidence->interrupted =
        blocked_before && !(waits && evidence->blocked) &&
        may_fit(after->preemptions - before->preemptions, before->preempted, start, lead_ns);
    /* A reading's own system call is no round trip, unless it was slow. */
    uint64_t room = lead_ns / SHORTEST_ROUND_TRIP_NS +
                    mp_excess(mp_ns_between(before->asked, start), lead_ns) / SLOW_READING_NS +
                    mp_ns_between(end, after->answered) / SLOW_READING_NS;
    evidence->switches = MP_MAX(mp_excess(mp_switches_between(before, after), room),
                                (uint64_t)(evidence->least_off_ns && !evidence->interrupted &&
                                           mp_switches_between(before, after)));
    evidence->most_blocks = after->blocks - before->blocks;
    evidence->most_major_faults = after->major_faults - before->major_faults;
    evidence->most_faults = after->faults - before->faults;
    evidence->least_faults = mp_excess(evidence->most_faults,
                                       lead_ns / MP_QUICKEST_FAULT_NS +
                                           mp_ns_between(end, after->asked) / MP_QUICKEST_FAULT_NS);
}
