/* The most that a run could gain if nobody had waited for a lock: see docs/which-lock.md. */
#pragma once

#include "dump/section.h"

/* Starts as zeros. */
struct mp_gain {
    double stalled_ns;  /* in which at least one thread waited */
    double on_path_ns;  /* what the critical paths allow */
    uint64_t image;     /* of the latest lock that was added */
    double before_ns;   /* `on_path_ns` without that image */
    bool is_off_path;   /* for some of the locks */
    bool is_shared;     /* between processes */
    bool is_by_waiting; /* only the sum of the waits is known */
};

void mp_add_to_gain(struct mp_gain *gain, const struct mp_section *section,
                    const struct mp_dump_lock *lock, double waited_ticks);

/* `open_ns` is the part of `wait_ns` in waits that have not ended. */
double mp_gain_ns(const struct mp_gain *gain, double wait_ns, double open_ns, double run_ns);

static inline bool mp_gain_is_of_path(const struct mp_gain *gain, double open_ns)
{
    return !gain->is_off_path && !gain->is_by_waiting && !(open_ns > 0);
}
