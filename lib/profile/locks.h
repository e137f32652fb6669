/* Locks, their holds and the blame for waiting, in the live state. */
#pragma once

#include "profile/ref.h"

enum { MP_MAX_LOCKS = 32768, MP_HELD_SLOTS = 32, MP_OLDER_HOLD_BITS = 12, MP_BLAME_SLOTS = 30 };

enum mp_held_flag { MP_HELD_SHARED = 1, MP_HELD_AGAIN = 2, MP_HELD_SUSPENDED = 4 };

struct mp_held {
    uint64_t address, caller;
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

/* One life of a lock, from its initialisation or first use to its destruction. */
struct mp_lock {
    mp_ref next;
    uint32_t id;
    uint64_t address;
    mp_ref next_in_chain, site, module, cells, contention;
    uint8_t kind, initialised, retired, partial;
    uint32_t earlier; /* dead locks that had this record before */
    uint64_t users;   /* of a user's lock, whose word we cannot read: writers high, readers low */
};

struct mp_blame {
    uint32_t holder; /* a site, with 1 added for a reader; 0 while the slot is free */
    uint32_t holds;
    uint64_t ticks;
};

/* Exists from a lock's first contended acquisition. Its waiting is on mp_recorded_at()'s clock. */
struct mp_contention {
    uint64_t waiting; /* the waiters' number, under their starts less their ends */
    uint64_t blamed;  /* how much of all waiting so far has been charged to someone */
    uint64_t last_release;
    uint32_t last_holder;
    uint32_t owed; /* a waiter has given up since the last release */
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

struct mp_locks_of_thread {
    _Alignas(MP_LINE) uint32_t held_count;
    uint32_t cell_count; /* of those that have a lock */
    mp_ref older_holds;
    struct mp_held held[MP_HELD_SLOTS];
};

struct mp_locks_of_image {
    mp_ref list, chains;
    uint32_t overflowed; /* some lock's calls are in a cell that does not name it */
    /* For glibc's locks and for users': `ctl remove` has left holds whose ends went unseen. */
    uint8_t has_stale_holds[2];
};
