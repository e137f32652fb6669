/* A first pass over a section: what each of its locks is, before any row is added up. */
#pragma once

#include "blame/locks.h"

struct mp_surveyed_lock {
    double waited_ticks;
    uint64_t waits, attempts;
    uint64_t successes, holds; /* that were timed */
    uint64_t waiting_threads;
    const struct mp_dump_thread *last_waiter;
    double ticks_of_origin; /* of the waiting: what the site of its first use did or caused */
    const struct mp_dump_site *worst_waiter;
    double worst_wait_ticks;
    uint64_t unmeasured; /* the least among the functions of its rows */
    struct mp_tracked_lock *entry;
    bool has_rows, was_free, is_gil;
    bool is_summed; /* with the other dead locks of its site */
    bool releases_unseen;
    bool is_wrapped; /* a lock with roles that is built on it has its waiting too */
};

struct mp_gathering {
    struct mp_locks *locks;
    struct mp_symbolizer *symbolizer;
    const struct mp_section *section;
    double tick_ns;
    bool any_skipped;               /* sampling passed over acquisitions */
    bool tries_semaphores;          /* with sem_trywait, whose calls have no lock */
    struct mp_surveyed_lock *known; /* by the lock's index; the last is the overflow */
};

static inline struct mp_surveyed_lock *mp_surveyed(const struct mp_gathering *g,
                                                   const struct mp_dump_lock *lock)
{
    return &g->known[lock ? lock->index : g->section->lock_count];
}

/* The caller frees `known`. */
struct mp_gathering mp_survey_locks(struct mp_locks *locks, const struct mp_section *section);

static inline bool mp_is_kind(const struct mp_dump_lock *lock, const char *kind)
{
    return lock && !strcmp(lock->kind, kind);
}

static inline bool mp_concerns_locks(const struct mp_dump_row *row)
{
    return (mp_role_takes_lock(row->function->role) && !row->forwarded) ||
           row->function->role == MP_ROLE_WAIT;
}

/* Taking a mutex back after a condition wait, which is seen only when it has to wait. */
static inline bool mp_is_relock(const struct mp_dump_row *row)
{
    return !strcmp(row->function->name, "cond_relock");
}

static inline bool mp_is_waiting(const struct mp_dump_open *open)
{
    return open->contended && mp_role_waits_for_lock(open->function->role);
}

/* Whether the thread that takes this semaphore is the one that posts it. */
bool mp_is_semaphore_lock(const struct mp_gathering *g, const struct mp_dump_lock *lock);

/* locks_gather.c: adds the section's rows and blame to the locks and waits. */
void mp_gather_locks(struct mp_locks *locks, const struct mp_section *section);
/* The entry that such a call takes or waits for. NULL if it is no lock. */
struct mp_tracked_lock *mp_entry_of_call(const struct mp_gathering *g,
                                         const struct mp_dump_function *function,
                                         const struct mp_dump_lock *lock,
                                         const struct mp_dump_site *site);
/* NULL if what it woke was not waiting for a lock. */
struct mp_lock_site *mp_blamed_site(const struct mp_gathering *g, const struct mp_dump_lock *lock,
                                    const struct mp_dump_blame *blame);

/* lock_entries.c: the entry that a section's lock adds to. NULL stands for the overflow. */
struct mp_tracked_lock *mp_entry_of(const struct mp_gathering *g, const struct mp_dump_lock *lock);
/* The one for the locks that threads wait for at this place, on futexes of their own. */
struct mp_tracked_lock *mp_entry_of_parking(const struct mp_gathering *g,
                                            const struct mp_stack *waiter);
void mp_see_in(const struct mp_gathering *g, struct mp_seen_in *seen_in, uint64_t unmeasured,
               double *recorded_ns);
