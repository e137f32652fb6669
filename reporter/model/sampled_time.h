/* Dividing a call site's known time among its stacks, by the durations of sampled calls. */
#pragma once

#include <math.h>

/* What samples stand for. */
struct mp_sampled_time {
    double calls, ns;
};

/*
 * Being sampled makes any call a little slower. So if all of them come to more than was recorded,
 * each gives up an equal part of the excess.
 */
static inline double mp_time_less_excess(struct mp_sampled_time part, struct mp_sampled_time all,
                                         double recorded_ns)
{
    double excess = fmax(all.ns - recorded_ns, 0);
    return all.calls > 0 ? fmax(part.ns - excess * part.calls / all.calls, 0) : part.ns;
}
