#include "features/locks/conditions.h"

#include "base/sys.h"
#include "features/locks/critical_path.h"
#include "features/locks/glibc_locks.h"
#include "features/locks/holds.h"
#include "runtime/storage.h"

enum {
    LOGGED = 16,
    /* Shorter holds would push those that matter out of the log. */
    SHORTEST_HOLD_US = 2,
    /* Waking up takes about as long, so the thread need not have reached the mutex at all. */
    SHORTEST_WAIT_US = 20,
    /* No machine has been up for that many seconds, so such a deadline is a date. */
    EARLIEST_DATE_S = 1000 * 1000 * 1000,
};

/* Of a condition variable. Its sleepers read it under their mutex. */
struct signals {
    uint32_t asleep; /* threads that no signal has been logged for */
    uint32_t logged, claimed;
    uint64_t broadcast_at;
    uint64_t times[LOGGED];
    struct mp_path path;
};

/* Of a mutex, which guards it. */
struct holds {
    uint32_t sleepers, logged;
    uint64_t resumed_at; /* when the present holder came back from its wait, or 0 */
    struct logged_hold {
        uint64_t since, until;
        uint32_t holder;
        bool is_counted;
    } log[LOGGED];
};

static bool is_followed(void)
{
    return mp_thread_is_registered() && !mp_is_off(MP_PROBE_cond_relock);
}

void mp_suspend_hold(uintptr_t mutex)
{
    struct mp_held *held = mp_find_hold(mutex);
    if (!held)
        return;
    struct mp_held ended = mp_ended_hold(*held);
    ended.flags |= mp_mutex_was_fought_for((const void *)mutex) ? MP_HELD_MARKED : 0;
    if (ended.flags & MP_HELD_MARKED || mp_load(mp_waiters_for(mutex)))
        mp_blame_holder(&ended);
    mp_end_waking();
    mp_time_hold(ended, mp_now());
    held->flags |= MP_HELD_SUSPENDED;
}

static void resume(struct mp_held *held)
{
    held->since = held->since ? mp_now() : 0;
    held->probes = mp_self.thread->books.probes;
    held->flags &= ~MP_HELD_SUSPENDED;
}

void mp_resume_hold(uintptr_t mutex)
{
    struct mp_held *held =
        mp_thread_is_registered() ? mp_search_holds(mp_self.thread, mutex) : NULL;
    if (held)
        resume(held);
}

void mp_fall_asleep(struct mp_sleeper *sleeper, const struct mp_frame *frame)
{
    if (!frame || !is_followed())
        return;
    const struct mp_cell *cell = mp_at(frame->cell);
    struct mp_lock *mutex =
        mp_lock_in_use(sleeper->mutex, MP_PROBE_cond_relock, sleeper->caller, MP_FOR_USE);
    struct mp_lock *condition = cell->lock ? mp_at(cell->lock) : NULL;
    struct signals *signals =
        condition ? mp_ensure(&condition->wakeups, sizeof *signals, NULL) : NULL;
    struct holds *holds = signals && mutex ? mp_ensure(&mutex->wakeups, sizeof *holds, NULL) : NULL;
    if (!holds)
        return;
    sleeper->stamp = mp_self.stamp;
    sleeper->start = frame->start;
    struct mp_shared_queue *shared =
        mutex->shared ? mp_join_shared_queue(mutex->shared, MP_ONE_READER, &(uint32_t){0}) : NULL;
    mp_self.thread->locks.sleep =
        (struct mp_sleep){sleeper->condition, mp_ref_of(signals), mp_ref_of(holds),
                          mp_number_of_shared_queue(shared)};
    holds->sleepers++;
    mp_fetch_add(&signals->asleep, 1);
    mp_fetch_add(mp_waiters_for(sleeper->condition), 1);
}

static bool take_sleeper(struct signals *signals)
{
    uint32_t asleep = mp_load(&signals->asleep);
    while (asleep && !mp_compare_exchange(&signals->asleep, &asleep, asleep - 1))
        continue;
    return asleep;
}

/* Sleepers in other processes cannot be counted, so the mutex that the thread holds is told. */
static void tell_shared_mutex(void)
{
    const struct mp_locks_of_thread *locks = &mp_self.thread->locks;
    if (!locks->held_count)
        return;
    struct mp_lock *mutex =
        mp_find_lock(locks->held[(locks->held_count - 1) % MP_HELD_SLOTS].address);
    struct mp_shared_queue *shared = mp_release_of(mutex, 0).shared;
    if (shared && shared->woken_at <= mp_load(&shared->queue.last_release))
        mp_store(&shared->woken_at, mp_now());
}

void mp_log_signal(uintptr_t address, bool wakes_all)
{
    if (!mp_image_is_recording())
        return;
    if (mp_has_shared_mutexes && mp_thread_is_registered())
        tell_shared_mutex();
    const struct mp_lock *condition = mp_find_lock(address);
    if (!condition || condition->kind != MP_KIND_CONDITION || !mp_load_acquire(&condition->wakeups))
        return;
    struct signals *signals = mp_at(condition->wakeups);
    if (wakes_all ? !mp_exchange(&signals->asleep, 0) : !take_sleeper(signals))
        return;
    mp_hand_path_on(&signals->path);
    mp_store_release(wakes_all ? &signals->broadcast_at
                               : &signals->times[mp_fetch_add(&signals->logged, 1) % LOGGED],
                     mp_now());
}

void mp_note_hold_for_sleepers(struct mp_release release, const struct mp_held *held)
{
    uint64_t now = mp_now();
    if (release.shared) {
        struct mp_queue *queue = &release.shared->queue;
        if (mp_has_waiters(release))
            return;
        if (mp_load(&release.shared->woken_at) > mp_load(&queue->last_release))
            mp_count_blocking_hold(release.lock, mp_holder_of(held));
        mp_store_release(&queue->last_release, now);
        return;
    }
    /* The record may be that of a condition variable, which was there before. */
    if (!release.lock->wakeups || release.lock->kind != MP_KIND_MUTEX)
        return;
    struct holds *holds = mp_at(release.lock->wakeups);
    uint64_t since = held->since ? held->since : holds->resumed_at;
    since = MP_MAX(since, holds->log[(holds->logged - 1) % LOGGED].until);
    holds->resumed_at = 0;
    if (holds->sleepers && mp_excess(now, since) >= mp_rough_ticks_of_us(SHORTEST_HOLD_US))
        holds->log[holds->logged++ % LOGGED] =
            (struct logged_hold){since, now, mp_holder_of(held), false};
}

/* The time of the oldest signal that can have been the sleeper's, or 0. */
static uint64_t claim_signal(struct signals *signals, uint64_t start)
{
    uint32_t logged = mp_load(&signals->logged);
    uint64_t broadcast_at = mp_load_acquire(&signals->broadcast_at);
    if (logged - signals->claimed > LOGGED)
        signals->claimed = logged - LOGGED;
    for (uint32_t at = signals->claimed; at != logged; at++) {
        uint64_t *time = &signals->times[at % LOGGED], when = mp_load_acquire(time);
        if (when >= start && (broadcast_at < start || when < broadcast_at)) {
            mp_store(time, 0);
            return when;
        }
        signals->claimed += !when && at == signals->claimed;
    }
    return broadcast_at >= start ? broadcast_at : 0;
}

static uint64_t deadline_of(const struct timespec *until, uint64_t now)
{
    uint64_t until_ns = (uint64_t)until->tv_sec * 1000000000 + (uint64_t)until->tv_nsec;
    uint64_t now_ns =
        mp_sys_clock_ns(until->tv_sec >= EARLIEST_DATE_S ? CLOCK_REALTIME : CLOCK_MONOTONIC);
    return mp_excess(now, mp_ticks_of_ns(MP_MIN(mp_excess(now_ns, until_ns), mp_ns_of_ticks(now))));
}

/* The part of a logged hold in which the thread was awake. */
static uint64_t overlap(const struct logged_hold *hold, uint64_t woken_at)
{
    return mp_excess(hold->until, MP_MAX(hold->since, woken_at));
}

/* With a full log, the thread has sat out more holds than it shows. */
static uint64_t before_log(const struct holds *holds, uint64_t woken_at)
{
    return holds->logged < LOGGED ? 0
                                  : mp_excess(holds->log[holds->logged % LOGGED].since, woken_at);
}

static uint64_t blame_logged_holds(struct mp_lock *mutex, struct holds *holds, uint64_t woken_at)
{
    uint64_t ticks = before_log(holds, woken_at);
    for (size_t i = 0; i < LOGGED; i++)
        ticks += overlap(&holds->log[i], woken_at);
    if (ticks < mp_rough_ticks_of_us(SHORTEST_WAIT_US))
        return 0;
    mp_blame_afterwards(mutex, 0, before_log(holds, woken_at));
    for (struct logged_hold *hold = holds->log; hold < holds->log + LOGGED; hold++) {
        if (!overlap(hold, woken_at))
            continue;
        mp_blame_afterwards(mutex, hold->holder, overlap(hold, woken_at));
        if (!hold->is_counted)
            mp_count_blocking_hold(mutex, hold->holder);
        hold->is_counted = true;
    }
    return ticks;
}

static uint64_t blame_other_process(struct mp_lock *mutex, uint64_t released_at, uint64_t woken_at)
{
    uint64_t ticks = mp_excess(released_at, woken_at);
    struct mp_contention *contention =
        ticks >= mp_rough_ticks_of_us(SHORTEST_WAIT_US) ? mp_contention_of(mutex) : NULL;
    if (!contention)
        return 0;
    mp_fetch_add(&contention->handover, ticks);
    mp_fetch_add(&contention->stalled, ticks);
    return ticks;
}

/* Returns for how long, up to now, the thread has waited for the mutex. */
static uint64_t settle(const struct mp_sleeper *sleeper, struct mp_sleep sleep, int result,
                       uint64_t now)
{
    struct signals *signals = mp_at(sleep.signals);
    struct holds *holds = mp_at(sleep.holds);
    const struct mp_shared_queue *shared = mp_shared_queue_numbered(sleep.shared_queue);
    uint64_t woken_at = result ? 0 : claim_signal(signals, sleeper->start);
    if (!woken_at)
        mp_idle_on_path(mp_excess(now, sleeper->start));
    if (woken_at)
        mp_follow_path(&signals->path, woken_at - sleeper->start, MP_ON_SIGNAL);
    else if (mp_load(&signals->broadcast_at) < sleeper->start)
        take_sleeper(signals);
    uint64_t released_at = shared ? mp_load(&shared->queue.last_release)
                                  : holds->log[(holds->logged - 1) % LOGGED].until;
    struct mp_lock *mutex =
        released_at > sleeper->start && is_followed() ? mp_find_lock(sleeper->mutex) : NULL;
    if (!mutex)
        return 0;
    if (result && sleeper->until)
        woken_at = MP_MAX(deadline_of(sleeper->until, now), sleeper->start);
    else if (shared && mp_load(&shared->woken_at) > sleeper->start)
        woken_at = mp_load(&shared->woken_at);
    if (!woken_at)
        return 0;
    return shared ? blame_other_process(mutex, released_at, woken_at)
                  : blame_logged_holds(mutex, holds, woken_at);
}

static struct mp_sleep take_sleep(struct mp_thread *thread)
{
    struct mp_sleep sleep = thread->locks.sleep;
    thread->locks.sleep.holds = 0;
    return sleep;
}

static void end_sleep(struct mp_sleep sleep, uint64_t now)
{
    struct holds *holds = mp_at(sleep.holds);
    holds->sleepers--;
    holds->resumed_at = now;
    mp_fetch_add(mp_waiters_for(sleep.condition), -1);
    if (sleep.shared_queue)
        mp_leave_users(&mp_shared_queue_numbered(sleep.shared_queue)->users, MP_ONE_READER);
}

void mp_wake_up(const struct mp_sleeper *sleeper, int result)
{
    if (!sleeper->start || sleeper->stamp != mp_self.stamp || !mp_thread_is_registered())
        return;
    struct mp_sleep sleep = take_sleep(mp_self.thread);
    if (!sleep.holds)
        return;
    uint64_t now = mp_now(), ticks = settle(sleeper, sleep, result, now);
    end_sleep(sleep, now);
    if (ticks)
        mp_record_past_wait(MP_PROBE_cond_relock, sleeper->mutex, sleeper->caller, ticks);
}

void mp_resume_latest_hold(void)
{
    struct mp_thread *thread = mp_self.thread;
    uint32_t latest = mp_thread_is_registered() ? thread->locks.held_count - 1 : UINT32_MAX;
    if (latest >= MP_HELD_SLOTS || !(thread->locks.held[latest].flags & MP_HELD_SUSPENDED))
        return;
    resume(&thread->locks.held[latest]);
    struct mp_sleep sleep = take_sleep(thread);
    if (!sleep.holds)
        return;
    take_sleeper(mp_at(sleep.signals));
    end_sleep(sleep, mp_now());
}

void mp_forget_sleepers(struct mp_lock *lock)
{
    if (lock->wakeups && lock->kind == MP_KIND_CONDITION)
        ((struct signals *)mp_at(lock->wakeups))->asleep = 0;
    else if (lock->wakeups)
        ((struct holds *)mp_at(lock->wakeups))->sleepers = 0;
}
