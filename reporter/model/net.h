/* Net times: what calls and holds took without the probes, and how sure that is. */
#pragma once

#include "dump/section.h"

#include <math.h>

/* A time and its uncertainty. Each is NAN if it is not known. */
struct mp_net {
    double ns, error_ns;
};

/* What the probes added to a sum of times. All zeros is nothing. */
struct mp_probe_time {
    double ns;
    double sampled_ns; /* the part of that on threads which were sampling */
    double unknown_ns; /* the most that they may have added besides */
    double variance;   /* of the sum itself, from sampling */
    bool uncalibrated; /* part of the sum has no such figure */
};

struct mp_row_probes {
    struct mp_probe_time total, self; /* recursion counted once */
    double recursive_ns;
};

/* These are weighted. */
struct mp_row_probes mp_probes_of_calls(const struct mp_section *section,
                                        const struct mp_dump_row *row);
struct mp_probe_time mp_probes_of_holds(const struct mp_section *section,
                                        const struct mp_dump_row *row);
void mp_probe_time_add(struct mp_probe_time *to, const struct mp_probe_time *more);

/* May be below 0, so that errors cancel when several are added up. */
struct mp_net mp_net_of(double measured_ns, const struct mp_probe_time *probes);

static inline struct mp_net mp_net_clipped(struct mp_net net)
{
    return (struct mp_net){net.ns < 0 ? 0 : net.ns, net.error_ns};
}

static inline bool mp_net_is_unsure(struct mp_net net)
{
    return net.ns < net.error_ns;
}

/* What to print before a time. */
static inline const char *mp_net_mark(struct mp_net net, bool estimated)
{
    return mp_net_is_unsure(net) ? "?" : estimated && !isnan(net.ns) ? "~" : "";
}

#define MP_UNSURE_LEGEND "? marks a figure that is smaller than its own uncertainty."
