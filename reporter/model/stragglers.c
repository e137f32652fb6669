/*
 * All members leave a barrier together, so the one that waits least has come last. Delays that
 * strike now one and now another cancel in the totals, and a single one widens their spread as much
 * as their difference. docs/imbalance.md lists these thresholds.
 */
#include "model/barrier_builder.h"

static const double least_deviations = 4, least_share_of_wait = 0.2;
static const double least_ns = 2e6, least_share_of_run = 0.01;
static const double finding_ns = 10e6, finding_share_of_run = 0.05;
/* Of the lag: how close to the last a member must be to count with it. */
static const double as_late = 0.25;
/* Of the lag: how far from it a function's extra time may be, and what counts as no further. */
static const double explains_within = 0.5, as_close = 0.1;

static int compare_waits(const void *a, const void *b)
{
    const struct mp_arrivals *left = a, *right = b;
    int order = MP_COMPARE(left->wait_ns, right->wait_ns);
    return order ? order : MP_COMPARE(left->member->id, right->member->id);
}

static int compare_ids(const void *a, const void *b)
{
    return MP_COMPARE(((const struct mp_arrivals *)a)->member->id,
                      ((const struct mp_arrivals *)b)->member->id);
}

static double time_in(const struct mp_member *member, const char *identity)
{
    MP_EACH (work, member->work)
        if (work->identity == identity)
            return work->ns;
    return 0;
}

/* Of several that explain the lag: work before idleness, and then the innermost. */
static bool says_more(const struct mp_work *work, const struct mp_work *than)
{
    if (work->idle != than->idle)
        return than->idle;
    return work->ns < than->ns;
}

static void find_busy_function(struct mp_barrier *barrier, double lag_ns)
{
    const struct mp_member *last = barrier->arrivals.items->member;
    const struct mp_member *typical = mp_typical_arrivals(barrier)->member;
    const struct mp_work *best = NULL;
    double best_miss = 0;
    MP_EACH (work, last->work) {
        double typical_ns = time_in(typical, work->identity);
        double miss = fabs((work->ns - typical_ns) / lag_ns - 1);
        /* What the first thread does between regions delays nobody at their barriers. */
        if (miss > explains_within || (barrier->kind >= MP_BARRIER_OMP && typical_ns == 0))
            continue;
        if (!best || miss < best_miss - as_close ||
            (miss < best_miss + as_close && says_more(work, best))) {
            best = work;
            best_miss = miss;
        }
    }
    if (!best)
        return;
    barrier->busy.identity = best->identity;
    barrier->busy.function = best->function;
    barrier->busy.ns = best->ns;
    barrier->busy.typical_ns = time_in(typical, best->identity);
}

/* Why the lag may not be the program's own, or NULL. */
static const char *doubt_about(const struct mp_barrier *barrier, double lag_ns)
{
    const struct mp_member *last = barrier->arrivals.items->member;
    const struct mp_member *typical = mp_typical_arrivals(barrier)->member;
    /* A rank whose recording is shorter has had less time to wait in. */
    double lacking_ns = typical->recorded_ns - last->recorded_ns;
    if (barrier->kind == MP_BARRIER_JOB && lacking_ns > fmax(lag_ns / 2, typical->recorded_ns / 10))
        return "the ranks were recorded for different lengths of time";
    if (last->probes_ns - typical->probes_ns > lag_ns / 2)
        return "measuring may have slowed the last to come; try MONITORPROF_SAMPLE=auto";
    return NULL;
}

void mp_find_stragglers(struct mp_barrier *barrier)
{
    double unseen_ns = 0;
    MP_EACH (arrivals, barrier->arrivals) {
        barrier->wait_ns += arrivals->wait_ns;
        unseen_ns = fmax(unseen_ns, arrivals->unseen_ns);
    }
    MP_SORT(barrier->arrivals, compare_waits);
    const struct mp_arrivals *last = barrier->arrivals.items;
    const struct mp_arrivals *typical = mp_typical_arrivals(barrier);
    double lag_ns = typical->wait_ns - last->wait_ns;
    double least_lag_ns = fmax(least_ns, least_share_of_run * barrier->run_ns);
    if (!barrier->reason && unseen_ns > fmax(least_lag_ns, lag_ns / 2)) {
        barrier->reason = "sampling picked none of some members' calls";
        barrier->wait_ns = NAN;
    }
    if (barrier->reason || lag_ns < least_lag_ns ||
        lag_ns < least_share_of_wait * typical->wait_ns ||
        lag_ns < least_deviations * sqrt(last->variance + typical->variance))
        return;
    if ((barrier->reason = doubt_about(barrier, lag_ns)))
        return;
    MP_EACH (arrivals, barrier->arrivals) {
        double beyond_ns = arrivals->wait_ns - last->wait_ns;
        if (beyond_ns < as_late * lag_ns)
            barrier->stragglers++;
        else
            barrier->caused_wait_ns += beyond_ns;
    }
    barrier->gain_ns = barrier->caused_wait_ns / (double)barrier->arrivals.count;
    barrier->stands_out = lag_ns >= fmax(finding_ns, finding_share_of_run * barrier->run_ns);
    find_busy_function(barrier, lag_ns);
    qsort(barrier->arrivals.items, barrier->stragglers, sizeof *last, compare_ids);
}
