/* Readings of the calling thread's CPU time, faults and switches, and what two of them show. */
#pragma once

#include "features/slow/evidence.h"

#include <sys/resource.h>

enum { MP_RINGS = 2 };

struct mp_usage {
    uint64_t asked, answered; /* the counts were taken between these ticks */
    uint64_t faults, major_faults, blocks, preemptions;
    uint64_t booked_ns; /* CPU time as of the kernel's last tick or switch */

    /* mp_complete_usage() adds these. */
    uint64_t cpu_ns, cpu_tick;
    uint64_t doubt_ns; /* of `cpu_ns`, interrupts or a hypervisor may have had this much */
    /* The ticks of the last exact time, long gap, and switch of each kind. */
    uint64_t clocked, paused, blocked, preempted;

    /* mp_mark_switch_log() adds these: when, or 0, and how many records each ring had. */
    uint64_t marked, records[MP_RINGS];
};

static inline uint64_t mp_switches_between(const struct mp_usage *before,
                                           const struct mp_usage *after)
{
    return after->blocks - before->blocks + after->preemptions - before->preemptions;
}

uint64_t mp_cpu_ns_of(const struct rusage *counts);
bool mp_read_counts(struct mp_usage *usage);

/*
 * A vfork child has its parent's state, but not its usage. Here and below, `last` is the thread's
 * reading before, or NULL.
 */
bool mp_is_of_vfork_child(const struct mp_usage *usage, const struct mp_usage *last, uint32_t tid);

/* False if the reading is of no use. */
bool mp_complete_usage(struct mp_usage *usage, const struct mp_usage *last, bool exactly);

/* For a call between two readings. `waits` says that its function is known to block. */
void mp_bound_by_usage(const struct mp_usage *before, const struct mp_usage *after, uint64_t start,
                       uint64_t end, bool waits, struct mp_evidence *evidence);
