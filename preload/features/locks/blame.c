/*
 * All waiting so far is (waiters x now) - (their starts) + (the ends of those who have left). Both
 * terms share a word, so one atomic addition keeps them in step. A release is charged with what has
 * been added since the last one. Within a process, these times are on a clock that stands
 * still while paused.
 */
#include "features/locks/blame.h"

#include "features/frees/frees.h"
#include "features/locks/critical_path.h"
#include "features/locks/lock_table.h"
#include "features/origins/origins.h"
#include "loader/object.h"
#include "probe/sites.h"
#include "profile/recorded.h"
#include "runtime/clock.h"
#include "runtime/return_stubs.h"
#include "runtime/storage.h"

enum { COLDEST_CALL_US = 10 };

uint32_t mp_waiters[1 << MP_WAITER_BITS];

struct mp_contention *mp_contention_of(struct mp_lock *lock)
{
    struct mp_contention *contention =
        lock ? mp_ensure(&lock->contention, sizeof *contention, NULL) : NULL;
    if (contention && !mp_load(&contention->lock))
        mp_store(&contention->lock, mp_ref_of(lock));
    return contention;
}

/* A lock's queue, wherever it is. */
struct line {
    struct mp_queue *queue;
    bool is_shared;
};

static struct line line_of(struct mp_contention *contention, struct mp_shared_queue *shared)
{
    return (struct line){mp_queue_of(contention, shared), shared != NULL};
}

static uint64_t time_in(struct line line, uint64_t now)
{
    return line.is_shared ? now : mp_recorded_at(mp_state, now);
}

/* What a waiter adds to mp_queue.waiting as it comes, and takes off as it goes. */
static uint64_t waiter_at(struct line line, uint64_t now)
{
    return (time_in(line, now) << MP_WAITER_COUNT_BITS) + 1;
}

/* The releases of other locks look at their queues in any case. */
static void tell_releases(struct line line, uint64_t key, uint32_t change)
{
    if (!line.is_shared && !(key & MP_USER_LOCK))
        mp_fetch_add(mp_waiters_for(key), change);
}

/* Takes up to `most` of the waiting that nobody has been charged with. */
static uint64_t take_unblamed(struct line line, uint64_t waiting, uint64_t now, uint64_t most)
{
    uint64_t total = mp_all_waiting(waiting, time_in(line, now));
    uint64_t blamed = mp_load(&line.queue->blamed), taken;
    do {
        /* The total wraps with the bits that it has, and readers' clocks may cross. */
        int64_t unblamed =
            (int64_t)((total - blamed) << MP_WAITER_COUNT_BITS) >> MP_WAITER_COUNT_BITS;
        if (unblamed <= 0)
            return 0;
        taken = MP_MIN((uint64_t)unblamed, most);
    } while (!mp_compare_exchange(&line.queue->blamed, &blamed, blamed + taken));
    return taken;
}

static struct mp_blame *row_of(struct mp_contention *contention, uint32_t holder)
{
    uint64_t sites = (uint64_t)mp_load(&contention->last_waiter) << 32 | holder;
    for (size_t i = 0; holder > 1 && i < MP_BLAME_SLOTS; i++) {
        struct mp_blame *row = &contention->blame[i];
        uint64_t seen = mp_load(&row->sites);
        if (seen == sites || (!seen && mp_compare_exchange(&row->sites, &seen, sites)) ||
            seen == sites)
            return row;
    }
    if (holder > 1 && !mp_load(&contention->last_waiter))
        mp_pass_limit(MP_LIMIT_HOLDERS);
    return &contention->unknown;
}

/* So that a later std::mutex at its address does not add to it. */
static void watch_once(const struct mp_lock *lock, struct mp_contention *contention)
{
    bool may_be_freed = (lock->kind == MP_KIND_MUTEX || lock->kind == MP_KIND_RWLOCK) &&
                        !lock->initialised && !lock->module && !lock->shared;
    if (may_be_freed && mp_load(&contention->watched_life) != lock->earlier + 1) {
        mp_store(&contention->watched_life, lock->earlier + 1);
        mp_watch_for_free(lock->address);
    }
}

void mp_start_waiting_for(struct mp_frame *frame, struct mp_lock *lock,
                          struct mp_shared_queue *shared)
{
    struct mp_contention *contention = mp_contention_of(lock);
    if (!contention)
        return;
    struct line line = line_of(contention, shared);
    frame->contention = mp_ref_of(contention);
    frame->shared_queue = mp_number_of_shared_queue(shared);
    watch_once(lock, contention);
    if (lock->kind == MP_KIND_FUTEX)
        mp_store(&contention->last_waiter, ((const struct mp_cell *)mp_at(frame->cell))->site);
    tell_releases(line, mp_lock_wanted(frame), 1);
    frame->start = mp_now();
    if (!mp_waiter_count(mp_fetch_add(&line.queue->waiting, waiter_at(line, frame->start))))
        mp_store(&line.queue->busy_since, frame->start);
    frame->flags |= MP_FRAME_WAITING;
}

void mp_start_waiting(struct mp_frame *frame, uintptr_t caller)
{
    const struct mp_cell *cell = mp_at(frame->cell);
    struct mp_lock *lock =
        cell->lock ? mp_at(cell->lock)
                   : mp_lock_in_use(mp_lock_wanted(frame), mp_detail_probe(cell->detail), caller,
                                    MP_FOR_CONTENTION);
    if (!mp_contention_of(lock))
        return;
    mp_start_waiting_for(
        frame, lock,
        lock->shared ? mp_join_shared_queue(lock->shared, MP_ONE_WRITER, &(uint32_t){0}) : NULL);
}

static bool is_used_as_lock(const struct mp_lock *lock, const struct mp_contention *contention)
{
    return (lock->kind != MP_KIND_SEMAPHORE && lock->kind != MP_KIND_FUTEX) ||
           mp_load(&contention->releases) > mp_load(&contention->signals);
}

static void follow_release(const struct mp_contention *contention, uint64_t waited, bool is_known)
{
    const struct mp_lock *lock = mp_at(contention->lock);
    if (is_used_as_lock(lock, contention))
        mp_wait_on_path(lock, is_known ? &contention->path : NULL, waited);
    else if (is_known)
        mp_follow_path(&contention->path, waited,
                       lock->kind == MP_KIND_FUTEX ? MP_ON_HOLDER : MP_ON_SIGNAL);
    else
        mp_idle_on_path(waited);
}

static bool is_inside_user_lock(const struct mp_frame *frame)
{
    while (frame->up)
        if ((frame = mp_at(frame->up))->flags & MP_FRAME_TAKES_LOCK)
            return true;
    return false;
}

void mp_stop_waiting(struct mp_frame *frame, uint64_t now, bool acquired)
{
    struct mp_contention *contention = mp_at(frame->contention);
    struct mp_shared_queue *shared = mp_shared_queue_numbered(frame->shared_queue);
    struct line line = line_of(contention, shared);
    uint64_t key = mp_lock_wanted(frame), busy_since = mp_load(&line.queue->busy_since);
    frame->flags &= ~MP_FRAME_WAITING;
    uint64_t change = -waiter_at(line, now);
    uint64_t waiting = mp_fetch_add(&line.queue->waiting, change) + change;
    if (!mp_waiter_count(waiting))
        mp_fetch_add(&contention->stalled, mp_excess(now, busy_since));
    if (is_inside_user_lock(frame))
        mp_fetch_add(&contention->inner, mp_excess(now, frame->start));
    bool released = mp_load_acquire(&line.queue->last_release) >= frame->start;
    /* Some functions wait for a release, and then leave the lock to others. */
    bool is_over = acquired || (released && key & MP_USER_LOCK);
    /* After a time-out the holder has still to be charged, so it must go on seeing one waiter. */
    if (is_over || mp_exchange(&line.queue->owed, 1))
        tell_releases(line, key, -1);
    /* What is left is the time it took to wake up, which follows from the last release. */
    if (is_over)
        mp_fetch_add(
            released && shared
                ? &contention->handover
                : &row_of(contention, released ? mp_load(&contention->last_holder) : 0)->ticks,
            take_unblamed(line, waiting, now, UINT64_MAX));
    if (shared && !(key & MP_USER_LOCK))
        mp_leave_users(&shared->users, MP_ONE_WRITER);
    follow_release(contention, mp_excess(now, frame->start), is_over && released && !shared);
    struct mp_cell *cell = mp_at(frame->cell);
    /* A futex's site has enough frames of its own. */
    if (acquired && cell->detail & MP_DETAIL_CONTENDED && !mp_load(&contention->last_waiter))
        mp_sample_waiting(&cell->origins.tallies, contention, mp_excess(now, frame->start),
                          mp_waiter_count(waiting) + 1);
}

bool mp_seems_to_have_waited(const struct mp_frame *frame, uint64_t end)
{
    uint64_t coldest = mp_rough_ticks_of_us(COLDEST_CALL_US);
    if (end > frame->start + coldest)
        return true;
    struct mp_lock *lock = mp_at(((const struct mp_cell *)mp_at(frame->cell))->lock);
    const struct mp_queue *queue =
        mp_queue_of(mp_at(lock->contention), mp_release_of(lock, 0).shared);
    return mp_waiter_count(mp_load(&queue->waiting)) ||
           mp_load(&queue->last_release) + coldest > frame->start;
}

void mp_blame_afterwards(struct mp_lock *lock, uint32_t holder, uint64_t ticks)
{
    struct mp_contention *contention = mp_contention_of(lock);
    if (!contention)
        return;
    mp_fetch_add(&row_of(contention, holder)->ticks, ticks);
    mp_fetch_add(&contention->stalled, ticks);
    mp_wait_on_path(lock, NULL, ticks);
}

void mp_count_blocking_hold(struct mp_lock *lock, uint32_t holder)
{
    struct mp_contention *contention = mp_contention_of(lock);
    if (contention)
        mp_fetch_add(&row_of(contention, holder)->holds, 1);
}

uint32_t mp_holder_of(const struct mp_held *held)
{
    mp_ref site = held->cell ? ((const struct mp_cell *)mp_at(held->cell))->site : 0;
    uintptr_t caller = mp_real_caller(held->caller);
    if (!site && !mp_is_own_code(caller))
        site = mp_site_of(caller, &caller, 1);
    return site | (held->flags & MP_HELD_SHARED);
}

/* Whether a waiter has given up since the last release. Releases then need not look for it. */
static bool take_debt(struct line line, uint64_t key)
{
    bool owed = mp_load(&line.queue->owed) && mp_exchange(&line.queue->owed, 0);
    if (owed)
        tell_releases(line, key, -1);
    return owed;
}

void mp_write_off_time_outs(const struct mp_lock *lock)
{
    if (!lock->contention)
        return;
    struct mp_contention *contention = mp_at(lock->contention);
    struct line line = line_of(contention, NULL);
    uint64_t waiting = mp_load(&line.queue->waiting);
    /* Without waiters the total does not depend on the clock, which the program may have disabled.
     */
    if (take_debt(line, lock->address) && !mp_waiter_count(waiting))
        mp_fetch_add(&contention->unknown.ticks, take_unblamed(line, waiting, 0, UINT64_MAX));
}

void mp_blame(struct mp_release release, uint32_t holder)
{
    struct mp_contention *contention = mp_contention_of(release.lock);
    if (!contention)
        return;
    struct line line = line_of(contention, release.shared);
    bool owed = take_debt(line, release.lock->address);
    uint64_t waiting = mp_load(&line.queue->waiting), now = mp_now();
    /* No hold causes more waiting than its own length for each waiter. */
    uint64_t most =
        release.since && !owed ? mp_waiter_count(waiting) * (now - release.since) : UINT64_MAX;
    struct mp_blame *row = row_of(contention, holder);
    uint64_t ticks = take_unblamed(line, waiting, now, most);
    mp_fetch_add(&row->ticks, ticks);
    if (row != &contention->unknown && !mp_load(&contention->last_waiter) &&
        mp_sample_waiting(&row->tallies, contention, ticks, mp_waiter_count(waiting)))
        now = mp_now();
    mp_fetch_add(&row->holds, 1);
    mp_store(&contention->last_holder, holder);
    if (is_used_as_lock(release.lock, contention))
        mp_begin_waking(release.lock);
    if (!line.is_shared)
        mp_hand_path_on(&contention->path);
    mp_store_release(&line.queue->last_release, now);
}
