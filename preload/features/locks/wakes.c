#include "features/locks/wakes.h"

#include "features/locks/critical_path.h"
#include "features/locks/holds.h"
#include "features/locks/mappings.h"
#include "probe/stacks.h"

/* The usual lock on a futex is 0 when free, 1 when taken, and this when it may have waiters. */
enum { CONTENDED = 2 };

void mp_note_taken_semaphore(uintptr_t address, uintptr_t caller, mp_ref cell)
{
    if (mp_thread_is_registered())
        *mp_place_of_taken(address) = (struct mp_held){
            address, caller, cell ? mp_now() : 0, cell, 0, mp_self.thread->books.probes};
}

static void vote(struct mp_lock *lock, bool is_release)
{
    struct mp_contention *contention = mp_contention_of(lock);
    if (contention)
        mp_fetch_add(is_release ? &contention->releases : &contention->signals, 1);
}

/* A thread that posts what it took last uses the semaphore as a lock. */
void mp_follow_post(uintptr_t address, uintptr_t caller)
{
    if (!mp_image_is_recording())
        return;
    struct mp_held held = {.caller = caller};
    bool is_release = mp_thread_is_registered() && mp_place_of_taken(address)->address == address;
    if (is_release) {
        held = mp_ended_hold(*mp_place_of_taken(address));
        mp_place_of_taken(address)->address = 0;
        mp_time_hold(held, held.since ? mp_now() : 0);
    }
    if (!mp_load(mp_waiters_for(address)))
        return;
    struct mp_release release = mp_release_of(mp_find_lock(address), 0);
    if (!release.lock || release.lock->kind != MP_KIND_SEMAPHORE || !mp_has_waiters(release))
        return;
    vote(release.lock, is_release);
    mp_blame(release, mp_holder_of(&held));
}

/* Its memory does not say whether a futex is shared; only the calls do. */
static void share_futex(struct mp_lock *lock)
{
    if (lock && !lock->shared && !lock->module)
        lock->shared = mp_identity_if_shared(lock->address, MP_KIND_USER);
}

void mp_start_futex_wait(struct mp_frame *frame, uintptr_t caller, bool is_private)
{
    mp_ref lock = ((const struct mp_cell *)mp_at(frame->cell))->lock;
    if (!lock)
        return;
    if (!is_private && !mp_load(&((struct mp_lock *)mp_at(lock))->contention))
        share_futex(mp_at(lock));
    mp_start_waiting(frame, caller);
}

void mp_stop_futex_wait(struct mp_frame *frame, uint32_t expected, long result)
{
    if (!(frame->flags & MP_FRAME_WAITING))
        return;
    struct mp_lock *lock = mp_at(((const struct mp_contention *)mp_at(frame->contention))->lock);
    if (result == 0)
        vote(lock, expected == CONTENDED);
    if (result == 0 && expected == CONTENDED)
        *mp_place_of_taken(lock->address) = (struct mp_held){.address = lock->address};
    mp_stop_waiting(frame, mp_now(), true);
}

/* Whoever has slept on such a lock wakes it as it lets go. The waiter for an event never does. */
static void note_wake_by_waiter(uintptr_t address)
{
    mp_place_of_taken(address)->address = 0;
    struct mp_lock *lock = mp_find_lock(address);
    if (lock)
        mp_store(&lock->is_woken_by_waiters, 1);
}

void mp_before_futex_wake(uintptr_t address, uintptr_t caller, bool is_private)
{
    if (mp_thread_is_registered() && mp_place_of_taken(address)->address == address)
        note_wake_by_waiter(address);
    if ((is_private && !mp_load(mp_waiters_for(address))) || !mp_image_is_recording())
        return;
    struct mp_lock *lock = mp_find_lock(address);
    if (!lock && !is_private && mp_shared_identity(address, UINT64_MAX))
        share_futex(lock = mp_lock_in_use(address, MP_PROBE_futex_wait, caller, MP_FOR_CONTENTION));
    struct mp_release release = mp_release_of(lock, 0);
    if (lock && lock->kind == MP_KIND_FUTEX && mp_has_waiters(release))
        mp_blame(release, mp_site_of_caller(caller, mp_depth_of_futex_calls()));
}

/* NULL until there are paths to follow. */
static struct mp_contention *barrier_of(const struct mp_frame *frame)
{
    mp_ref lock = ((const struct mp_cell *)mp_at(frame->cell))->lock;
    return lock && mp_load(&mp_state->locks.has_waited) ? mp_contention_of(mp_at(lock)) : NULL;
}

void mp_arrive_at_barrier(const struct mp_frame *frame)
{
    struct mp_contention *barrier = barrier_of(frame);
    if (barrier)
        mp_gather_path(&barrier->path, mp_load(&barrier->queue.last_release));
}

void mp_leave_barrier(const struct mp_frame *frame)
{
    struct mp_contention *barrier = barrier_of(frame);
    if (!barrier)
        return;
    uint64_t start = frame->start, now = mp_now(),
             opened_at = mp_load(&barrier->queue.last_release);
    if (opened_at < start && mp_compare_exchange(&barrier->queue.last_release, &opened_at, now))
        opened_at = now;
    mp_take_gathered_path(&barrier->path, start, opened_at);
}
