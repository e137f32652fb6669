/* We cannot read a user's lock, so we count the threads that hold or want it. */
#include "features/locks/user_locks.h"

#include "features/locks/critical_path.h"
#include "features/locks/holds.h"
#include "features/locks/lock_rules.h"
#include "probe/passing.h"
#include "probe/stacks.h"

/* Once is a race with a release. */
enum { MOST_CONTENDED_ALONE = 4 };

/* Where a lock's users are counted. */
struct count {
    struct mp_users *users; /* NULL if nowhere */
    struct mp_shared_queue *shared;
};

MP_INLINE uint32_t one_of(enum mp_role role)
{
    return mp_role_is_reader(role) ? MP_ONE_READER : MP_ONE_WRITER;
}

MP_INLINE struct count count_in(const struct mp_target *target, struct mp_shared_queue *shared)
{
    if (shared || !target->lock)
        return (struct count){shared ? &shared->users : NULL, shared};
    return (struct count){target->lock->name && target->shared ? NULL : &target->lock->users, NULL};
}

MP_INLINE struct count find_count(const struct mp_target *target)
{
    return count_in(target, target->shared ? mp_find_shared_queue(target->shared) : NULL);
}

MP_INLINE struct count join(const struct mp_target *target, uint32_t one, uint32_t *others)
{
    *others = 0;
    struct count count =
        count_in(target, target->shared ? mp_join_shared_queue(target->shared, one, others) : NULL);
    if (count.users && !count.shared)
        *others = mp_join_users(count.users, one);
    return count;
}

/* A hold whose release was inlined is still on the list, but others have had the lock since. */
MP_INLINE bool holds_already(const struct mp_target *target)
{
    for (const struct mp_held *held; (held = mp_find_hold(target->key)); mp_end_hold(held)) {
        const struct mp_users *users = find_count(target).users;
        if (!users || held->flags & MP_HELD_SHARED || mp_load(&users->owner) == mp_self.thread->tid)
            return true;
    }
    return false;
}

MP_INLINE void wake_waiters(const struct mp_target *target, uintptr_t caller)
{
    struct mp_release release = {target->lock, find_count(target).shared, 0};
    if (mp_has_waiters(release)) {
        mp_blame(release, mp_deep_site_of_caller(caller));
        mp_end_waking();
    }
}

MP_INLINE void release(const struct mp_target *target, const struct mp_held *held)
{
    if (mp_unlikely(!held) && target->lock)
        held = mp_adopt_hold(target->key);
    struct mp_held ended = held ? mp_ended_hold(*held) : (struct mp_held){0};
    if (held)
        mp_end_hold(held);
    if (ended.flags & MP_HELD_AGAIN)
        return;
    uint64_t now = ended.since ? mp_now() : 0;
    struct count count = find_count(target);
    struct mp_release release = {target->lock, count.shared, ended.since};
    bool wakes = held && mp_unlikely(mp_has_waiters(release));
    if (wakes)
        mp_blame(release, mp_holder_of(&ended));
    if (count.users && !(ended.flags & MP_HELD_SHARED))
        mp_store(&count.users->owner, 0);
    /* Without a hold, it was taken by another process. */
    if (count.users && !(ended.flags & MP_HELD_UNCOUNTED))
        mp_leave_users(count.users, ended.flags & MP_HELD_SHARED ? MP_ONE_READER : MP_ONE_WRITER);
    if (now)
        mp_time_hold(ended, now);
    if (wakes)
        mp_end_waking();
}

struct mp_frame *mp_enter_user_unlock(const struct mp_call *call, const struct mp_lock_rules *rules,
                                      unsigned options, void (*not_held)(uintptr_t key))
{
    struct mp_target target = mp_target_of(mp_detail_probe(call->detail), rules, call->argument,
                                           rules->is_slow_path ? call->caller : 0);
    const struct mp_held *held = mp_find_hold(target.key);
    /* The locks of a group come and go with no call that says so. */
    if (mp_unlikely(!held) && !mp_is_for_groups(rules))
        not_held(target.key);
    if (mp_unlikely(rules->is_slow_path))
        wake_waiters(&target, call->caller);
    else
        release(&target, held);
    return mp_enter_named(*call, options);
}

struct mp_frame *mp_enter_user_lock(const struct mp_call *given, const struct mp_lock_rules *rules,
                                    unsigned options)
{
    uint32_t probe = mp_detail_probe(given->detail), one = one_of(mp_role_of(probe)), others = 0;
    struct mp_target target = mp_target_of(probe, rules, given->argument, given->caller);
    struct mp_call call = {mp_detail(probe, target.row), given->caller, given->slot,
                           target.key == target.row ? target.key & MP_DETAIL_VALUE_MASK
                                                    : given->argument};
    bool waits = mp_role_waits_for_lock(mp_role_of(probe)),
         only_waits = waits && rules->is_slow_path;
    struct count count = {0};
    if (only_waits || (waits && mp_has_named_unlock && !holds_already(&target)))
        count = join(&target, one, &others);
    if (only_waits && target.lock)
        target.lock->only_waits = 1;
    bool contended = only_waits || others >= (one == MP_ONE_READER ? MP_ONE_WRITER : 1);
    struct mp_frame *frame =
        mp_unlikely(contended)
            ? mp_enter_general(call.detail | MP_DETAIL_CONTENDED, call.caller, call.slot,
                               call.argument, options | MP_ENTER_ALWAYS_TIMED)
            : mp_enter_named(call, options);
    if (mp_unlikely(!frame)) {
        if (count.users)
            mp_leave_users(count.users, one);
        return NULL;
    }
    if (contended && count.users)
        mp_start_waiting_for(frame, target.lock, count.shared);
    frame->shared_queue = mp_number_of_shared_queue(count.shared);
    frame->is_among_users = count.users != NULL;
    /* So that the inline path need not ask any call for its role as it ends. */
    frame->flags |= MP_FRAME_TAKES_LOCK;
    return frame;
}

static bool is_acquired(const struct mp_lock_rules *rules, bool waits, uint64_t result)
{
    switch (rules->success) {
    case MP_SUCCESS_BY_ROLE:
        return waits || !(uint32_t)result;
    case MP_SUCCESS_ZERO:
        return !(uint32_t)result;
    case MP_SUCCESS_TRUE:
        return (uint8_t)result;
    default:
        return false;
    }
}

/* The record that the call found as it began, or NULL. The lock may have gone, and is not read. */
MP_INLINE struct mp_lock *lock_of(const struct mp_frame *frame)
{
    const struct mp_cell *cell = mp_at(frame->cell);
    /* A function of the catalog that is patched too has the cells of its wrapper's locks. */
    return mp_likely(cell->lock && !mp_has_wrapper(mp_detail_probe(cell->detail)))
               ? mp_at(cell->lock)
               : mp_find_lock(mp_user_key(frame->argument));
}

/* Where the call was counted as it began. */
MP_INLINE struct count count_of(const struct mp_frame *frame, struct mp_lock *lock)
{
    if (!frame->is_among_users)
        return (struct count){0};
    return count_in(&(struct mp_target){.lock = lock},
                    mp_shared_queue_numbered(frame->shared_queue));
}

/* Whoever gets a lock for itself knows that all earlier holds have ended, seen or not. */
static void take_ownership(struct mp_lock *lock, struct count count, uint64_t waited_since)
{
    uint32_t owner = mp_load(&count.users->owner), missed = 0;
    mp_store(&count.users->owner, mp_self.thread->tid);
    if (mp_unlikely(owner)) {
        mp_leave_users(count.users, MP_ONE_WRITER);
        missed++;
    }
    const struct mp_queue *queue = mp_queue_of(mp_at(lock->contention), count.shared);
    bool saw_no_release = waited_since && mp_load(&queue->last_release) < waited_since;
    if (saw_no_release && mp_count_users(mp_load(&count.users->word), MP_ONE_READER) >
                              mp_waiter_count(mp_load(&queue->waiting))) {
        mp_leave_users(count.users, MP_ONE_READER);
        missed++;
    }
    /* A process that was killed as it waited is still counted. */
    lock->contended_alone = saw_no_release ? lock->contended_alone + 1 : 0;
    if (lock->contended_alone >= MOST_CONTENDED_ALONE)
        mp_store(&count.users->word, mp_load(&count.users->word) >> 32 << 32 | MP_ONE_WRITER);
    if (missed)
        mp_fetch_add(&lock->unreleased, missed);
}

/* Returns when a hold would begin, or 0 if the call was not timed. */
MP_INLINE uint64_t close_acquisition(struct mp_frame *frame, uintptr_t caller, uint64_t end,
                                     uint64_t result, bool acquired)
{
    struct mp_thread *thread = mp_self.thread;
    frame->flags &= ~MP_FRAME_TAKES_LOCK;
    if (!frame->flags && acquired) {
        struct mp_inline_call call = {thread, frame, mp_at(frame->cell)};
        if (!mp_close_quickly(call, end, MP_COST_NAMED))
            end = mp_close_timed(thread, frame, end, 0, mp_state->costs[MP_COST_NAMED], false);
        /* No empty call takes a lock, and following one costs about what the general path does. */
        mp_local_add(&thread->books.probes, mp_state->costs[MP_COST_GENERAL].whole);
        return end;
    }
    if (mp_needs_no_clock(thread, frame)) {
        mp_close_unclocked(thread, frame);
        return 0;
    }
    end = end ? end : mp_now_ordered();
    return mp_leave_acquisition(frame, frame->slot, caller, end, &result, acquired, false)
               ? mp_resumed_after_general(end)
               : 0;
}

bool mp_leave_user_lock(struct mp_frame *frame, uint64_t end, uint64_t result)
{
    mp_ref cell = frame->cell;
    uint32_t probe = mp_probe_of_frame(frame);
    enum mp_role role = mp_role_of(probe);
    const struct mp_lock_rules *rules = mp_rules_of(probe);
    uintptr_t caller = mp_caller_of(mp_at(cell));
    uint64_t argument = frame->argument,
             waited_since = frame->flags & MP_FRAME_WAITING ? frame->start : 0;
    bool waits = mp_role_waits_for_lock(role), acquired = is_acquired(rules, waits, result);
    struct mp_lock *lock = lock_of(frame);
    struct count count = count_of(frame, lock);
    uint64_t since = close_acquisition(frame, caller, end, result, acquired);
    if (!acquired || rules->is_slow_path || !mp_has_named_unlock) {
        if (count.users)
            mp_leave_users(count.users, one_of(role));
        return false;
    }
    uint64_t key = mp_key_of_holds(rules, argument);
    bool again = waits && !count.users && mp_find_hold(key);
    if (mp_unlikely(!waits || !lock) && mp_thread_is_registered()) {
        struct mp_target target = mp_target_of(probe, rules, argument, 0);
        lock = target.lock;
        if (!waits && !(again = holds_already(&target)))
            count = join(&target, one_of(role), &(uint32_t){0});
    }
    if (count.users && lock && !mp_role_is_reader(role))
        take_ownership(lock, count, waited_since);
    uint32_t flags = (mp_role_is_reader(role) ? MP_HELD_SHARED : 0) | (again ? MP_HELD_AGAIN : 0) |
                     (count.users ? 0 : MP_HELD_UNCOUNTED);
    mp_begin_hold_at(key, caller, since, since ? cell : 0, flags);
    return true;
}

void mp_give_up_user_lock(const struct mp_frame *frame)
{
    struct count count =
        frame->flags & MP_FRAME_TAKES_LOCK ? count_of(frame, lock_of(frame)) : (struct count){0};
    if (count.users)
        mp_leave_users(count.users, one_of(mp_role_of_frame(frame)));
}
