/*
 * Charging the time that threads wait for a lock to the sites that hold it meanwhile. Threads share
 * memory here, but only over a lock that they are fighting for anyway.
 */
#pragma once

#include "base/hash.h"
#include "features/locks/lock_table.h"
#include "features/locks/sharing.h"
#include "probe/probe.h"

enum { MP_WAITER_BITS = 10 };

/* By hash of the lock's address: how many threads wait. Usually 0, and then only ever read. */
extern MP_HIDDEN uint32_t mp_waiters[1 << MP_WAITER_BITS];

MP_INLINE uint32_t *mp_waiters_for(uintptr_t address)
{
    return &mp_waiters[mp_hash_word(address, MP_WAITER_BITS)];
}

/* The lock that an open acquisition is after. */
static inline uintptr_t mp_lock_wanted(const struct mp_frame *frame)
{
    return mp_lock_key(mp_probe_of_frame(frame), frame->argument);
}

/* Made if need be. NULL if there is no room. */
struct mp_contention *mp_contention_of(struct mp_lock *lock);

/* Where the lock's waiters are counted. */
MP_INLINE struct mp_queue *mp_queue_of(struct mp_contention *own, struct mp_shared_queue *shared)
{
    return shared ? &shared->queue : &own->queue;
}

/* For a contended acquisition whose frame has just been opened. Restarts its clock. */
void mp_start_waiting(struct mp_frame *frame, uintptr_t caller);
/* The same for a user's lock, whose record and shared queue, if it has one, are at hand. */
void mp_start_waiting_for(struct mp_frame *frame, struct mp_lock *lock,
                          struct mp_shared_queue *shared);
void mp_stop_waiting(struct mp_frame *frame, uint64_t now, bool acquired);

/*
 * For a lock that has been contended, but keeps no mark of it: whether an acquisition that found it
 * free was slow because another slipped in, and not just because the caches were cold.
 */
bool mp_seems_to_have_waited(const struct mp_frame *frame, uint64_t end);

/* For waiting that no release has seen. `holder` is as in struct mp_blame, or 0 if not known. */
void mp_blame_afterwards(struct mp_lock *lock, uint32_t holder, uint64_t ticks);

/* As a lock's life ends: no release will come to be charged with the waits that gave up. */
void mp_write_off_time_outs(const struct mp_lock *lock);

/* As in struct mp_blame. */
uint32_t mp_holder_of(const struct mp_held *held);

/* What lets the waiters of a lock go on. */
struct mp_release {
    struct mp_lock *lock;
    struct mp_shared_queue *shared; /* NULL for the lock's own queue */
    uint64_t since;                 /* when the hold began, or 0 */
};

/* Whether there is anyone to blame it for. */
MP_INLINE bool mp_has_waiters(struct mp_release release)
{
    mp_ref contention = release.lock ? mp_load_acquire(&release.lock->contention) : 0;
    if (!release.lock || (!release.shared && !contention))
        return false;
    const struct mp_queue *queue = mp_queue_of(mp_at(contention), release.shared);
    return mp_waiter_count(mp_load(&queue->waiting)) || mp_load(&queue->owed);
}

void mp_blame(struct mp_release release, uint32_t holder);

static inline struct mp_release mp_release_of(struct mp_lock *lock, uint64_t since)
{
    return (struct mp_release){
        lock, lock && lock->shared ? mp_find_shared_queue(lock->shared) : NULL, since};
}

/* Counts a hold that made others wait, whose waiting they will charge themselves. */
void mp_count_blocking_hold(struct mp_lock *lock, uint32_t holder);
