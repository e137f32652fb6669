/* Calls that waited long for glibc's own locks. */
#include "blame/finders.h"

#define LEAST_WAIT_SHARE 0.05
/* Fewer are outliers, or a process that was stopped. */
enum { LEAST_CALLS = 3 };

void mp_find_glibc_waits(struct mp_findings *findings, const struct mp_profile *profile)
{
    const struct mp_glibc_waits *waits = &findings->locks->glibc;
    double least_ns =
        fmax(MP_FINDING_LEAST_NS, LEAST_WAIT_SHARE * mp_net_run_ns(profile, profile->recorded_ns));
    for (enum mp_glibc_part part = 0; part < MP_GLIBC_PARTS; part++)
        if (waits->calls[part] >= LEAST_CALLS && waits->ns[part] >= least_ns)
            mp_add_finding(findings, "glibc_lock", "slow", mp_describe_glibc_waits(waits, part));
}
