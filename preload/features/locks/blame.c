/*
 * All waiting so far is (waiters x now) - (their starts) + (the ends of those who have left). Both
 * terms share a word, so one atomic addition keeps them in step. A release is charged with what has
 * been added since the last one. These times are on a clock that stands still while paused.
 */
#include "features/locks/blame.h"

#include "features/locks/lock_table.h"
#include "loader/object.h"
#include "probe/sites.h"
#include "profile/recorded.h"
#include "runtime/clock.h"
#include "runtime/return_stubs.h"
#include "runtime/storage.h"

uint32_t mp_waiters[1 << MP_WAITER_BITS];

static struct mp_contention *contention_of(uintptr_t address)
{
    const struct mp_lock *lock = mp_find_lock(address);
    mp_ref ref = lock ? mp_load_acquire(&lock->contention) : 0;
    return ref ? mp_at(ref) : NULL;
}

/* What a waiter adds to mp_contention.waiting as it comes, and takes off as it goes. */
static uint64_t waiter_at(uint64_t now)
{
    return (mp_recorded_at(mp_state, now) << MP_WAITER_COUNT_BITS) + 1;
}

/* Takes up to `most` of the waiting that nobody has been charged with. */
static uint64_t take_unblamed(struct mp_contention *contention, uint64_t waiting, uint64_t now,
                              uint64_t most)
{
    uint64_t total = mp_all_waiting(waiting, mp_recorded_at(mp_state, now));
    uint64_t blamed = mp_load(&contention->blamed), taken;
    do {
        /* The total wraps with the bits that it has, and readers' clocks may cross. */
        int64_t unblamed =
            (int64_t)((total - blamed) << MP_WAITER_COUNT_BITS) >> MP_WAITER_COUNT_BITS;
        if (unblamed <= 0)
            return 0;
        taken = MP_MIN((uint64_t)unblamed, most);
    } while (!mp_compare_exchange(&contention->blamed, &blamed, blamed + taken));
    return taken;
}

static struct mp_blame *row_of(struct mp_contention *contention, uint32_t holder)
{
    for (size_t i = 0; holder > 1 && i < MP_BLAME_SLOTS; i++) {
        struct mp_blame *row = &contention->blame[i];
        uint32_t seen = mp_load(&row->holder);
        if (seen == holder || (!seen && mp_compare_exchange(&row->holder, &seen, holder)) ||
            seen == holder)
            return row;
    }
    if (holder > 1)
        mp_pass_limit(MP_LIMIT_HOLDERS);
    return &contention->unknown;
}

void mp_start_waiting(struct mp_frame *frame, uintptr_t caller)
{
    const struct mp_cell *cell = mp_at(frame->cell);
    uintptr_t address = mp_lock_wanted(frame);
    struct mp_lock *lock =
        cell->lock ? mp_at(cell->lock)
                   : mp_lock_in_use(address, mp_detail_probe(cell->detail), caller, true);
    struct mp_contention *contention =
        lock ? mp_ensure(&lock->contention, sizeof *contention, NULL) : NULL;
    if (!contention)
        return;
    frame->contention = mp_ref_of(contention);
    mp_fetch_add(mp_waiters_for(address), 1);
    frame->start = mp_now();
    mp_fetch_add(&contention->waiting, waiter_at(frame->start));
    frame->flags |= MP_FRAME_WAITING;
}

void mp_stop_waiting(struct mp_frame *frame, uint64_t now, bool acquired)
{
    struct mp_contention *contention = mp_at(frame->contention);
    frame->flags &= ~MP_FRAME_WAITING;
    uint64_t change = -waiter_at(now);
    uint64_t waiting = mp_fetch_add(&contention->waiting, change) + change;
    /* After a time-out the holder has still to be charged, so it must go on seeing one waiter. */
    if (acquired || mp_exchange(&contention->owed, 1))
        mp_fetch_add(mp_waiters_for(mp_lock_wanted(frame)), -1);
    if (!acquired)
        return;
    /* What is left is the time it took to wake up, which follows from the last release. */
    bool released = mp_load_acquire(&contention->last_release) >= frame->start;
    mp_fetch_add(&row_of(contention, released ? mp_load(&contention->last_holder) : 0)->ticks,
                 take_unblamed(contention, waiting, now, UINT64_MAX));
}

void mp_blame_unknown(uintptr_t address, uint64_t ticks)
{
    struct mp_lock *lock = mp_find_lock(address);
    struct mp_contention *contention =
        lock ? mp_ensure(&lock->contention, sizeof *contention, NULL) : NULL;
    if (contention)
        mp_fetch_add(&contention->unknown.ticks, ticks);
}

static mp_ref site_of_hold(const struct mp_held *held)
{
    mp_ref site = held->cell ? ((const struct mp_cell *)mp_at(held->cell))->site : 0;
    uintptr_t caller = mp_real_caller(held->caller);
    return site || mp_is_own_code(caller) ? site : mp_site_of(caller, &caller, 1);
}

void mp_blame_holder(const struct mp_held *held)
{
    struct mp_contention *contention =
        held->flags & MP_HELD_AGAIN ? NULL : contention_of(held->address);
    if (!contention)
        return;
    bool owed = mp_load(&contention->owed) && mp_exchange(&contention->owed, 0);
    if (owed)
        mp_fetch_add(mp_waiters_for(held->address), -1);
    uint64_t waiting = mp_load(&contention->waiting);
    if (!mp_waiter_count(waiting) && !owed)
        return;
    uint32_t holder = site_of_hold(held) | (held->flags & MP_HELD_SHARED);
    uint64_t now = mp_now();
    /* No hold causes more waiting than its own length for each waiter. */
    uint64_t most =
        held->since && !owed ? mp_waiter_count(waiting) * (now - held->since) : UINT64_MAX;
    struct mp_blame *row = row_of(contention, holder);
    mp_fetch_add(&row->ticks, take_unblamed(contention, waiting, now, most));
    mp_fetch_add(&row->holds, 1);
    mp_store(&contention->last_holder, holder);
    mp_store_release(&contention->last_release, now);
}
