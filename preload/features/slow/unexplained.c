#include "features/slow/unexplained.h"

#include "base/sys.h"
#include "probe/overhead.h"
#include "runtime/clock.h"

void mp_tally_reading(struct mp_tally *last, const struct mp_thread *thread,
                      const struct mp_usage *usage)
{
    /* The books lack a call in flight, and under sampling they are estimates. */
    const struct mp_frame *top = mp_at(thread->top);
    if (top->depth > 1 || (top->depth && top->start))
        return;
    struct mp_tally before = *last, now = {usage->cpu_tick, usage->cpu_ns,
                                           thread->books.accounted + thread->overhead,
                                           usage->blocks, usage->preemptions};
    *last = now;
    if (!before.tick || now.blocks == before.blocks || now.preemptions < before.preemptions ||
        now.measured < before.measured || thread->sampling.is_on)
        return;
    uint64_t ready_ns =
        mp_excess(now.cpu_ns, before.cpu_ns) + (now.preemptions - before.preemptions) * MP_TURN_NS;
    uint64_t ticks = mp_excess(mp_excess(now.tick, before.tick),
                               mp_ticks_of_ns(ready_ns) + now.measured - before.measured);
    struct mp_unexplained *sums = &mp_state->slow.unexplained;
    if (ticks)
        mp_fetch_add(thread->tid == mp_state->pid ? &sums->first : &sums->others, ticks);
}

void mp_read_process_usage(void)
{
    struct mp_unexplained *sums = &mp_state->slow.unexplained;
    if (sums->first + sums->others < mp_ticks_of_ns(MP_LEAST_UNEXPLAINED_NS))
        return;
    struct rusage usage;
    usage.ru_utime = usage.ru_stime = (struct timeval){0, 0};
    usage.ru_nvcsw = usage.ru_nivcsw = 0;
    if (mp_sys(SYS_getrusage, RUSAGE_CHILDREN, &usage))
        return;
    sums->had_children = usage.ru_nvcsw || mp_cpu_ns_of(&usage);
    if (mp_sys(SYS_getrusage, RUSAGE_SELF, &usage))
        return;
    sums->preemptions = usage.ru_nivcsw;
    sums->cpu = MP_MAX(mp_ticks_of_ns(mp_cpu_ns_of(&usage)), 1U);
}
