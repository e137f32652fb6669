/* The kinds of finding. docs/callers.md lists what it takes to stand out. */
#pragma once

#include "blame/findings.h"

#define MP_FINDING_LEAST_NS 2e6
enum { MP_FINDING_LEAST_CALLS = 1000 };

/* findings.c. Takes over the text. */
void mp_add_finding(struct mp_findings *findings, const char *kind, const char *command,
                    char *text);
/* Over all processes and less the measuring, for what was on for `measured_ns` of the run. */
double mp_net_run_ns(const struct mp_profile *profile, double measured_ns);

/* findings_locks.c */
void mp_find_deadlock(struct mp_findings *findings);
void mp_find_inversion(struct mp_findings *findings);
void mp_find_missing_sets(struct mp_findings *findings);
void mp_find_contention(struct mp_findings *findings, const struct mp_profile *profile);
void mp_find_glibc_waits(struct mp_findings *findings, const struct mp_profile *profile);

/* findings_imbalance.c */
void mp_find_imbalance(struct mp_findings *findings);

/* findings_unexplained.c */
void mp_gather_unexplained(struct mp_findings *findings, const struct mp_section *section);
void mp_find_unexplained(struct mp_findings *findings, const struct mp_profile *profile);

/* findings_allocation.c */
void mp_gather_slow_allocations(struct mp_findings *findings, const struct mp_section *section);
void mp_find_allocation(struct mp_findings *findings, const struct mp_profile *profile);

/* findings_heap.c */
void mp_gather_heap(struct mp_findings *findings, const struct mp_section *section);
void mp_find_in_heap(struct mp_findings *findings, const struct mp_profile *profile,
                     enum mp_heap_hint_kind kind);

/* findings_latency.c */
void mp_gather_slow_work(struct mp_findings *findings, const struct mp_section *section);
void mp_find_outlier(struct mp_findings *findings, const struct mp_profile *profile);
void mp_find_tail(struct mp_findings *findings, const struct mp_profile *profile);
