#include "blame/lock_gain.h"

static bool has_path(const struct mp_section *section, const struct mp_dump_lock *lock)
{
    /* The recorder has taken the waits for a semaphore or futex for what it then seemed to be. */
    return lock->has_gain && !section->earlier && !mp_section_is_partial(section) &&
           (lock->releases
                ? !lock->signals
                : strcmp(lock->kind, "futex") != 0 && strcmp(lock->kind, "semaphore") != 0);
}

void mp_add_to_gain(struct mp_gain *gain, const struct mp_section *section,
                    const struct mp_dump_lock *lock, double waited_ticks)
{
    if (!lock->stalled && !(waited_ticks > 0))
        return;
    double stalled_ns = mp_section_ns(section, (double)lock->stalled);
    gain->is_by_waiting |= !lock->has_stalled;
    gain->is_off_path |= !has_path(section, lock);
    gain->is_shared |= lock->shared != 0;
    gain->stalled_ns += stalled_ns;
    /* Two locks together may gain more than the sum of each: either can hide the other. */
    bool is_alone = gain->image != section->image;
    gain->before_ns = is_alone ? gain->on_path_ns : gain->before_ns;
    gain->on_path_ns = gain->before_ns +
                       mp_section_ns(section, (double)(is_alone ? lock->gain : lock->gain_of_all));
    gain->image = section->image;
}

double mp_gain_ns(const struct mp_gain *gain, double wait_ns, double open_ns, double run_ns)
{
    /* No section has the stretch for which a shared queue has not been empty. */
    bool has_stalled = !gain->is_by_waiting && !(gain->is_shared && open_ns > 0);
    double ns = has_stalled ? fmin(gain->stalled_ns, wait_ns) : wait_ns;
    return fmin(mp_gain_is_of_path(gain, open_ns) ? fmin(ns, gain->on_path_ns) : ns, run_ns);
}
