/* Bounds on what happened during a call, and the cause that they show. */
#pragma once

#include "profile/slow.h"

/* No page fault is over sooner. */
enum { MP_QUICKEST_FAULT_NS = 400 };

struct mp_evidence {
    uint64_t least_off_ns, most_off_ns;
    uint64_t least_faults, most_faults, most_major_faults, most_blocks;
    uint32_t switches;       /* at least */
    bool blocked, preempted; /* it may have left the CPU that way */
    bool interrupted;        /* it may have lost the time without a switch */
};

/* Takes out what may have fallen in `ns` of the stretch that were not the call's. */
void mp_allow_for(struct mp_evidence *evidence, uint64_t ns);

/* For a call that took `ns`, or up to `slack_ns` less. */
enum mp_cause_kind mp_judge(const struct mp_evidence *evidence, uint64_t ns, uint64_t slack_ns);
