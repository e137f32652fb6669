/* The locks that were waited for between two snapshots. */
#pragma once

#include "blame/locks.h"

struct mp_recent_lock {
    const struct mp_tracked_lock *lock; /* for its name and kind, not its figures */
    double delay_ns;                    /* as by mp_lock_delay_ns() */
    double held_ns;
    bool holds_sampled, holds_timed;
    bool holds_unknown; /* one in progress has no known start */
    const struct mp_stack *present_holder;
    UT_hash_handle hh;
};

struct mp_recent_locks {
    struct mp_locks *entries;     /* never finished; their sites have the interval's blame */
    struct mp_recent_lock *locks; /* a table, by entry */
    double wall_ns, recorded_ns;  /* of the interval */
    bool any_ran_throughout;
    struct mp_tallied_image *images;
};

/* Start from all zeros. For each snapshot: begin, add its sections, and read. */
void mp_recent_locks_begin(struct mp_recent_locks *recent, struct mp_symbolizer *symbolizer,
                           double window_ns);
void mp_recent_locks_add(struct mp_recent_locks *recent, const struct mp_section *section);
void mp_recent_locks_release(struct mp_recent_locks *recent);

/* The interval, without what was paused or came before a reset. */
static inline double mp_recent_locks_window_ns(const struct mp_recent_locks *recent)
{
    return recent->any_ran_throughout ? recent->recorded_ns : recent->wall_ns;
}

/* The share of the interval that it was held, or NAN. */
double mp_recent_busy(const struct mp_recent_locks *recent, const struct mp_recent_lock *lock);
/* The site most to blame, or else the one that holds it now, or NULL. */
const struct mp_stack *mp_recent_holder(const struct mp_recent_lock *lock);
