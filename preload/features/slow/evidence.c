#include "features/slow/evidence.h"

#include "probe/overhead.h"

enum {
    QUICKEST_SWITCH_NS = 500,
    /* With a fault this often, they are the cause; with fewer than one this often, they are not. */
    DENSE_FAULTS_NS = 5000,
    SPARSE_FAULTS_NS = 50000,
};

void mp_allow_for(struct mp_evidence *evidence, uint64_t ns)
{
    evidence->least_off_ns = mp_excess(evidence->least_off_ns, ns);
    evidence->least_faults = mp_excess(evidence->least_faults, ns / MP_QUICKEST_FAULT_NS);
    evidence->switches = MP_MAX(mp_excess(evidence->switches, ns / QUICKEST_SWITCH_NS),
                                (uint64_t)(evidence->switches && evidence->least_off_ns));
}

static enum mp_cause_kind way_off_cpu(const struct mp_evidence *evidence)
{
    if (!evidence->blocked && !evidence->preempted)
        return MP_CAUSE_INTERRUPTED;
    if (evidence->interrupted)
        return MP_CAUSE_OFF_CPU;
    if (evidence->blocked && evidence->preempted)
        return MP_CAUSE_SWITCHED;
    return evidence->blocked ? MP_CAUSE_BLOCKED : MP_CAUSE_PREEMPTED;
}

enum mp_cause_kind mp_judge(const struct mp_evidence *evidence, uint64_t ns, uint64_t slack_ns)
{
    /* The lower bounds are without the slack, so with more of it the call is off for longer too. */
    uint64_t shortest = MP_MAX(mp_excess(ns, slack_ns), 1U);
    if (2 * evidence->least_off_ns >= shortest)
        return way_off_cpu(evidence);
    if (2 * evidence->most_off_ns >= shortest)
        return evidence->switches || 4 * evidence->least_off_ns >= shortest ? MP_CAUSE_PARTLY_OFF
                                                                            : MP_CAUSE_UNKNOWN;
    if (evidence->least_faults * DENSE_FAULTS_NS >= shortest - evidence->least_off_ns)
        return MP_CAUSE_FAULTS;
    return evidence->most_faults * SPARSE_FAULTS_NS < shortest ? MP_CAUSE_RUNNING : MP_CAUSE_ON_CPU;
}
