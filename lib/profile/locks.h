/* Locks, their holds and the blame for waiting, in the live state. */
#pragma once

#include "profile/ref.h"

#include <stddef.h>

enum { MP_TAKEN_SLOTS = 4, MP_RECENT_LOCK_BITS = 6 };
enum { MP_MAX_LOCKS = 32768, MP_HELD_SLOTS = 32, MP_OLDER_HOLD_BITS = 12, MP_BLAME_SLOTS = 30 };

enum mp_held_flag {
    MP_HELD_SHARED = 1,
    MP_HELD_AGAIN = 2,
    MP_HELD_SUSPENDED = 4,
    MP_HELD_UNCOUNTED = 8 /* among the lock's users */,
    MP_HELD_MARKED = 16 /* a mutex whose word shows waiters as it is released */,
};

struct mp_held {
    uint64_t address; /* 0 once another thread has released it */
    uint64_t caller;
    uint64_t since; /* 0 if sampling passed over the acquisition */
    mp_ref cell;
    uint32_t flags;
    uint64_t probes; /* mp_books.probes at `since` */
};

struct mp_older_hold {
    struct mp_held held; /* with mp_thread.overhead taken off `since`, if that is not 0 */
    mp_ref next;
};

/* A thread's holds before its latest MP_HELD_SLOTS, by hash of the lock and newest first. */
struct mp_older_holds {
    uint32_t count, changing;
    uint32_t outdated; /* tells the owner to forget them all */
    mp_ref unused;
    mp_ref chains[1 << MP_OLDER_HOLD_BITS];
};

enum mp_lock_life { MP_LOCK_ALIVE, MP_LOCK_DEAD, MP_LOCK_CHANGING };

/* The threads that hold or want a lock whose word we cannot read. */
struct mp_users {
    uint64_t word;  /* readers, writers, and in a shared queue its tag: see user_locks.c */
    uint32_t owner; /* the thread that last took it for itself, or 0 once that has let go */
};

/*
 * One life of a lock, from its initialisation or first use to its destruction. Once a site has made
 * many, a new one takes over the record of a dead one, and adds to its numbers.
 */
struct mp_lock {
    mp_ref next;
    uint32_t id;
    uint64_t address;
    mp_ref site, module, cells, contention;
    uint8_t kind, initialised, partial;
    uint8_t retired;  /* enum mp_lock_life */
    uint32_t earlier; /* dead locks that had this record before */
    uint32_t earlier_at_reset;
    uint64_t shared; /* if other processes may use it: what it is known by in all of them */
    struct mp_users users;
    mp_ref name;  /* if the record stands for all locks of that name; `address` is then a hash */
    mp_ref entry; /* in the index */
    mp_ref next_of_site, next_dead;
    mp_ref wakeups;              /* of a condition variable, or of the mutex that goes with one */
    uint32_t unreleased;         /* holds that ended unseen */
    uint8_t only_waits;          /* its acquisitions are not seen unless they wait */
    uint8_t serves_lock;         /* waited on inside the acquisition of a lock */
    uint8_t is_woken_by_waiters; /* of a futex */
    uint8_t contended_alone;     /* of a user's lock: times in a row that its count misled */
    uint8_t is_off_path; /* waited for by a thread whose end the critical path has not met */
};

/* The locks that were initialised or first used at one site. */
struct mp_locks_of_site {
    uint64_t dead; /* a stack of records to take over, under a count of its changes */
    mp_ref newest, next_to_evict;
    uint32_t count, deaths;
};

struct mp_blame {
    /*
     * The holder: a site, with 1 added for a reader. Above it the waiter's site, for a futex, which
     * may serve one thread's waits for many locks. 0 while the slot is free.
     */
    uint64_t sites;
    uint32_t holds;
    mp_ref tallies; /* of the releases */
    uint64_t ticks;
};

/*
 * The threads that wait for a lock now. Within one process, its waiting is on mp_recorded_at()'s
 * clock.
 */
struct mp_queue {
    uint64_t waiting; /* the waiters' number, under their starts less their ends */
    uint64_t blamed;  /* how much of all waiting so far has been charged to someone */
    uint64_t last_release;
    uint64_t busy_since; /* when the first of the present waiters came */
    uint32_t owed;       /* a waiter has given up since the last release */
};

enum { MP_PATH_LOCKS = 14, MP_GAIN_BITS = 48 };

/* How much sooner a thread could be where it is: see features/locks/critical_path.h. */
struct mp_path {
    uint64_t version;              /* odd while one that threads share is written */
    uint64_t left_at;              /* at a barrier, by the latest to come */
    uint64_t all;                  /* if nobody had waited for any lock */
    uint64_t others;               /* the most for any one lock that has no entry */
    uint64_t gains[MP_PATH_LOCKS]; /* each a lock's id above its gain; then zeros */
};

static inline uint64_t mp_gain_in(uint64_t entry)
{
    return entry & ((UINT64_C(1) << MP_GAIN_BITS) - 1);
}

/* The index of the lock's entry, or MP_PATH_LOCKS. */
static inline size_t mp_path_entry(const struct mp_path *path, uint32_t lock_id)
{
    for (size_t i = 0; i < MP_PATH_LOCKS && path->gains[i]; i++)
        if (path->gains[i] >> MP_GAIN_BITS == lock_id)
            return i;
    return MP_PATH_LOCKS;
}

static inline uint64_t mp_path_gain(const struct mp_path *path, uint32_t lock_id)
{
    size_t i = mp_path_entry(path, lock_id);
    return i < MP_PATH_LOCKS ? mp_gain_in(path->gains[i]) : path->others;
}

/* Exists from the first time that a thread waits for the lock, or this process makes one wait. */
struct mp_contention {
    struct mp_queue queue; /* unless the lock is shared with other processes */
    mp_ref lock;
    uint32_t watched_life; /* 1 + mp_lock.earlier, as the search for its free was asked for */
    uint32_t last_holder;
    mp_ref last_waiter;
    uint64_t stalled;  /* ticks in which at least one thread waited */
    uint64_t inner;    /* waiting inside the acquisition of a user's lock, which has it too */
    uint64_t handover; /* waiting after another process's release, whose holder is not known here */
    /* Of a semaphore or futex: the wakes that did and did not look like a lock's release. */
    uint32_t releases, signals;
    struct mp_path path; /* of the thread that last let a waiter go */
    struct mp_blame unknown;
    struct mp_blame blame[MP_BLAME_SLOTS];
};

enum { MP_WAITER_COUNT_BITS = 16 };

static inline uint64_t mp_waiter_count(uint64_t waiting)
{
    return waiting & ((1 << MP_WAITER_COUNT_BITS) - 1);
}

/* Modulo 2^48. */
static inline uint64_t mp_all_waiting(uint64_t waiting, uint64_t now)
{
    return mp_waiter_count(waiting) * now - (waiting >> MP_WAITER_COUNT_BITS);
}

/* Where a thread in a condition wait is counted: see features/locks/conditions.c. */
struct mp_sleep {
    uint64_t condition;
    mp_ref signals;
    mp_ref holds; /* 0 if it is counted nowhere */
    uint32_t shared_queue;
};

struct mp_locks_of_thread {
    _Alignas(MP_LINE) uint32_t held_count;
    uint32_t cell_count; /* of those that have a lock */
    mp_ref older_holds;
    mp_ref progress; /* this means something only inside the process */
    struct mp_held held[MP_HELD_SLOTS];
    struct mp_held taken[MP_TAKEN_SLOTS]; /* its latest semaphores and futexes, by hash */
    struct mp_sleep sleep;
    mp_ref recent[1 << MP_RECENT_LOCK_BITS]; /* records of users' locks, by hash */
};

struct mp_locks_of_image {
    mp_ref list, chains;
    uint32_t deep_births; /* locks whose sites have more frames than the depth */
    uint32_t dead_apart;  /* dead locks that keep their records */
    mp_ref creators;      /* the struct mp_path that new threads begin with */
    mp_ref critical_path; /* the struct mp_path of the thread that ended the process */
    uint32_t has_waited;  /* some thread has, for a lock */
    uint32_t overflowed;  /* some lock's calls are in a cell that does not name it */
    /* For glibc's locks and for users': `ctl remove` has left holds whose ends went unseen. */
    uint8_t has_stale_holds[2];
};
