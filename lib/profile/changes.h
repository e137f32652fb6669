/*
 * Changing what a running process measures: `ctl add`, `remove` and `set`. Only stores that its
 * threads can meet at any moment are made, and no call goes uncounted meanwhile.
 */
#pragma once

#include "profile/view.h"

/*
 * These return whether anything changed. The first is for all functions, also those to come. A
 * `threshold_ns` of 0 keeps the slowest few.
 */
bool mp_change_sample(struct mp_view view, uint32_t sample);
bool mp_change_sample_of(struct mp_view view, const uint32_t *probes, size_t count,
                         uint32_t sample);
bool mp_change_slow(struct mp_view view, uint64_t threshold_ns);

/* Says what is wanted of a function; mp_change_switches() then acts on all such wishes. */
void mp_steer_function(struct mp_function *function, enum mp_steered wish);
void mp_change_switches(struct mp_view view);
/* The same from inside the process, which must not count as a change of its own. */
void mp_settle_switches(struct mp_view *view);

/* For a forked child's state, once `ctl` can find it. */
void mp_inherit_changes(struct mp_view child, struct mp_view parent);

static inline bool mp_is_wanted(const struct mp_function *function)
{
    return function->listed && function->steered != MP_REMOVED;
}

/* Holds cannot be followed without their ends, so these are on while any acquisition is. */
static inline bool mp_gives_lock_up(const struct mp_function *function)
{
    return function->role == MP_ROLE_UNLOCK ||
           (function->role == MP_ROLE_WAIT && function->lock_kind == MP_KIND_CONDITION);
}
