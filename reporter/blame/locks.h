/* Who waited for each lock, and who made them wait. Add sections, finish, read, and free. */
#pragma once

#include "blame/glibc_locks.h"
#include "blame/inversions.h"
#include "blame/lock_gain.h"
#include "blame/lock_origins.h"
#include "model/distribution.h"
#include "model/net.h"
#include "model/recorded.h"
#include "symbols/symbolizer.h"

/* Taking a free lock is quicker, unless the thread is interrupted. */
#define MP_SLOW_ACQUISITION_NS 10e3
/* With this share of its waiting in a lock that is built on it, a lock has none of its own. */
#define MP_WRAPPED_SHARE 0.9

/* Which processes a lock or a wait was seen in. */
struct mp_seen_in {
    uint64_t image; /* the latest */
    bool several;
    double unmeasured_ns; /* the most that one of them recorded while its functions were off */
    double longest_ns;    /* that one of them measured it for */
};

/* How a lock was used: by everyone, by its readers or its writers, or from one site. */
struct mp_lock_use {
    double acquisitions;
    uint64_t contended;     /* acquisitions that found it taken */
    double failed;          /* attempts that gave up or timed out */
    uint64_t still_waiting; /* attempts in flight when the record ends */
    double still_waiting_ns;
    bool acquisitions_estimated, hold_estimated;
    bool holds_unseen;              /* all or some of them */
    bool blamed;                    /* so it was held, whether or not any hold was timed */
    struct mp_distribution acquire; /* every attempt */
    struct mp_distribution wait;    /* the attempts that found it taken */
    struct mp_distribution slow;    /* slow ones of a user's lock that are not known to have */
    struct mp_distribution hold;
    struct mp_distribution net_hold; /* as measured where the probes' time is not known */
    struct mp_probe_time hold_probes;
};

struct mp_lock_site {
    const struct mp_stack *stack;
    bool shared;
    struct mp_lock_use use;
    double caused_wait_ns; /* what others waited during its holds */
    /* Under sampling: about the least holding that can have caused that much waiting. */
    double implied_hold_ns;
    uint64_t blocking_holds;
    struct mp_lock_origins held_from, waited_from; /* if the site is in a wrapper */
    bool starts_holds; /* the hold after a condition wait is that of the site that locked before */
    char *identity;
    UT_hash_handle hh;
};

struct mp_tracked_lock {
    char *name, *kind;
    uint64_t pid, address;         /* 0 where locks of several processes or addresses are grouped */
    const struct mp_stack *origin; /* NULL if unknown */
    bool initialised;              /* at its origin, rather than first used there */
    bool partial;                  /* some of its uses are in the overflow row */
    const struct mp_stack *name_ending; /* if not NULL, its key ends the name once finished */
    bool overflow, gil;
    bool parks_idlers;    /* it is known to be held so that threads without work sleep */
    bool is_shared;       /* among processes */
    bool is_group;        /* of an unknown number of locks */
    bool only_waits;      /* no other acquisitions are seen, and no holds */
    bool releases_unseen; /* so it is not known which acquisitions found it taken */
    double handover_ns;   /* waiting after a release, that has yet to be charged to the holders */
    double wrapped_ns;    /* waiting that a lock with roles, which is built on it, has too */
    struct mp_gain gain;
    /* The holder that the sample does the least justice, if that distorts the lock's total. */
    const struct mp_lock_site *understated;
    size_t instances;
    struct mp_seen_in seen_in;
    double recorded_ns; /* while measured: of its process, or of the run if it was in several */
    struct mp_lock_use all, readers, writers;
    MP_VECTOR(struct mp_lock_site *) waiters; /* the longest wait first */
    MP_VECTOR(struct mp_lock_site *) holders; /* the most waiting caused first, then by hold time */
    struct mp_lock_site *sites;
    char *identity;
    UT_hash_handle hh;
};

/* Waits from one site on condition variables, semaphores, barriers or futexes. */
struct mp_wait {
    char *function;
    char *on; /* NULL if on objects of several names */
    const struct mp_stack *stack;
    bool for_lock; /* so it is among the locks too */
    bool estimated;
    bool has_stalls, has_picked; /* calls that were timed for their length, and others */
    struct mp_seen_in seen_in;
    double calls, recorded_ns;
    struct mp_distribution time;
    char *identity;
    UT_hash_handle hh;
};

struct mp_locks_options {
    bool by_site; /* one entry for all the locks of one origin, over all processes */
    /* Looks up no names but those of locks, and of waits for locks, that took this long. */
    double least_wait_ns;
};

struct mp_locks {
    struct mp_locks_options options;
    struct mp_symbolizer *symbolizer;
    MP_VECTOR(struct mp_tracked_lock *) locks; /* the longest wait first */
    MP_VECTOR(struct mp_wait *) waits;         /* the same, and those for locks last */
    double acquisitions, wait_ns;              /* totals */
    /* Calls that no lock has: sampling passed over them, at a rate at which it timed none. */
    uint64_t unplaced;
    bool acquisitions_estimated; /* it passed over tries, which may have failed */
    uint64_t contended;
    size_t unseen;  /* locks whose releases were not seen, so neither was their waiting */
    double slow_ns; /* in the slow acquisitions of those */
    uint64_t processes, depth;
    struct mp_rates rates;
    bool partly_recorded;           /* some process was paused or reset */
    bool locks_left_out;            /* MONITORPROF_FUNCTIONS did not have all of @lock */
    bool locks_added;               /* the same, but `ctl` has changed that since */
    bool partly_measured;           /* `ctl` added or removed a lock function while recording */
    const struct mp_stack *wrapper; /* a thin wrapper that hides the real callers, or NULL */
    unsigned missing_sets;          /* see missing_sets.h */
    mp_strings notes;               /* on limits that were passed */
    struct mp_inversions inversions;
    struct mp_glibc_waits glibc;
    mp_recorded_spans spans;
    struct mp_tracked_lock *lock_table;
    struct mp_wait *wait_table;
};

/* The symbolizer must outlive the result. */
struct mp_locks *mp_locks_new(struct mp_symbolizer *symbolizer, struct mp_locks_options options);
void mp_locks_add(void *locks, const struct mp_section *section); /* an mp_section_visitor */
void mp_locks_finish(struct mp_locks *locks);
void mp_locks_free(struct mp_locks *locks);

static inline double mp_lock_wait_ns(const struct mp_lock_use *use)
{
    return use->wait.sum + use->still_waiting_ns;
}

/* The waiting, or for want of it the time in slow acquisitions. */
static inline double mp_lock_delay_ns(const struct mp_tracked_lock *lock,
                                      const struct mp_lock_use *use)
{
    return mp_lock_wait_ns(use) + (lock->releases_unseen ? use->slow.sum : 0);
}

static inline bool mp_lock_is_wrapped(const struct mp_tracked_lock *lock)
{
    return lock->wrapped_ns > 0 &&
           lock->wrapped_ns >= MP_WRAPPED_SHARE * mp_lock_wait_ns(&lock->all);
}

/* Whether its waiting is neither idle time nor another lock's. */
static inline bool mp_lock_may_be_finding(const struct mp_tracked_lock *lock)
{
    return !lock->parks_idlers && !mp_lock_is_wrapped(lock);
}

/* The most that the run could gain if nobody had waited for it. */
double mp_lock_critical_ns(const struct mp_tracked_lock *lock);
/* Whether that follows the critical path, and is not the looser bound. */
static inline bool mp_lock_has_path(const struct mp_tracked_lock *lock)
{
    return mp_gain_is_of_path(&lock->gain, lock->all.still_waiting_ns) && !lock->releases_unseen;
}
/* The share of the recorded time that it was held. NAN if that is not known. */
double mp_lock_busy(const struct mp_tracked_lock *lock);
/* Whether that counts holds which may have been at the same time. */
static inline bool mp_lock_holds_overlap(const struct mp_tracked_lock *lock)
{
    return lock->instances > 1 || lock->is_group || lock->overflow || lock->readers.hold.count ||
           !strcmp(lock->kind, "semaphore");
}

/* What to print before a busy share: "~" for an estimate, and "<" if the holds may overlap. */
const char *mp_busy_mark(double busy, bool estimated, bool at_most);

/* NAN if it was taken or may have been, and no hold was timed. */
double mp_lock_hold_ns(const struct mp_lock_use *use);
/* Why some of the lock's figures are not known, or NULL. */
const char *mp_why_figures_lack(const struct mp_tracked_lock *lock);
/* Why a holder has no times, or NULL if it has. */
const char *mp_why_no_holds(const struct mp_lock_site *site);
/* NAN also if the dump does not give the probes' time. */
struct mp_net mp_lock_net_hold(const struct mp_lock_use *use);
/* These give the net time, or else the one measured. */
double mp_lock_best_hold_ns(const struct mp_lock_use *use);
struct mp_net mp_lock_hold_percentile(const struct mp_lock_use *use, double percent);

/* Whether its percentiles would pass the stalls off as typical. */
static inline bool mp_wait_has_only_stalls(const struct mp_wait *wait)
{
    return wait->estimated && wait->has_stalls && !wait->has_picked;
}
