/*
 * A section's running totals for each record of a lock. A record's only grow until a reset, even
 * when another lock takes it over, whereas the entry that it is listed under may change.
 */
#pragma once

#include "common/memory.h"
#include "dump/section.h"

/* Times are ticks, and weighted where they were sampled. */
struct mp_lock_tally {
    struct mp_tally_key {
        uint64_t lock; /* 0 for the overflow */
        uint64_t what; /* acquisitions, a function that waits, or blame */
        uint64_t site, waiter;
    } key;
    /* These last only as long as the section. */
    const struct mp_dump_lock *lock;
    const struct mp_dump_function *function; /* NULL for blame, or if it was only seen held */
    const struct mp_dump_site *site;
    const struct mp_dump_blame *blame;
    const struct mp_dump_held *held; /* the oldest hold in progress */

    double waited, waiting; /* in calls that have returned, and in those that have not */
    double slow;
    double hold, holds, hold_probes, holding;
    double blamed;
    /* The timed calls and holds themselves. Weights drift even while a lock is not used. */
    uint64_t timed, timed_holds;
    double delay_before; /* for the reader: what the snapshot before had */
    bool holds_sampled;
    UT_hash_handle hh;
};

/* A table, for MP_FREE_TABLE(). */
struct mp_lock_tally *mp_tally_locks(const struct mp_section *section);
/* NULL if there is none. */
struct mp_lock_tally *mp_find_tally(struct mp_lock_tally *table, const struct mp_tally_key *key);
