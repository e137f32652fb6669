/* We cannot read a user's lock, so we count the threads that hold or want it. */
#include "features/locks/user_locks.h"

#include "features/locks/critical_path.h"
#include "features/locks/holds.h"
#include "features/locks/lock_rules.h"
#include "probe/passing.h"
#include "probe/stacks.h"
#include "probe/threads.h"

/* Once is a race with a release. */
enum { MOST_CONTENDED_ALONE = 4 };

/* Where a lock's users are counted. */
struct count {
    struct mp_users *users; /* NULL if nowhere */
    struct mp_shared_queue *shared;
};

static uint32_t one_of(enum mp_role role)
{
    return mp_role_is_reader(role) ? MP_ONE_READER : MP_ONE_WRITER;
}

static struct count count_in(const struct mp_target *target, struct mp_shared_queue *shared)
{
    if (shared || !target->lock)
        return (struct count){shared ? &shared->users : NULL, shared};
    return (struct count){target->lock->name && target->shared ? NULL : &target->lock->users, NULL};
}

static struct count find_count(const struct mp_target *target)
{
    return count_in(target, target->shared ? mp_find_shared_queue(target->shared) : NULL);
}

static struct count join(const struct mp_target *target, uint32_t one, uint32_t *others)
{
    *others = 0;
    struct count count =
        count_in(target, target->shared ? mp_join_shared_queue(target->shared, one, others) : NULL);
    if (count.users && !count.shared)
        *others = mp_join_users(count.users, one);
    return count;
}

/* A hold whose release was inlined is still on the list, but others have had the lock since. */
static bool holds_already(const struct mp_target *target)
{
    for (const struct mp_held *held; (held = mp_find_hold(target->key)); mp_end_hold(held)) {
        const struct mp_users *users = find_count(target).users;
        if (!users || held->flags & MP_HELD_SHARED || mp_load(&users->owner) == mp_self.thread->tid)
            return true;
    }
    return false;
}

static void wake_waiters(const struct mp_target *target, uintptr_t caller)
{
    struct mp_release release = {target->lock, find_count(target).shared, 0};
    if (mp_has_waiters(release))
        mp_blame(release, mp_deep_site_of_caller(caller));
}

static void release(const struct mp_target *target)
{
    const struct mp_held *held = mp_find_hold(target->key);
    if (!held && target->lock)
        held = mp_adopt_hold(target->key);
    struct mp_held ended = held ? mp_ended_hold(*held) : (struct mp_held){0};
    if (held)
        mp_end_hold(held);
    if (ended.flags & MP_HELD_AGAIN)
        return;
    uint64_t now = ended.since ? mp_now() : 0;
    struct count count = find_count(target);
    struct mp_release release = {target->lock, count.shared, ended.since};
    if (held && mp_has_waiters(release))
        mp_blame(release, mp_holder_of(&ended));
    if (count.users && !(ended.flags & MP_HELD_SHARED))
        mp_store(&count.users->owner, 0);
    /* Without a hold, it was taken by another process. */
    if (count.users && !(ended.flags & MP_HELD_UNCOUNTED))
        mp_leave_users(count.users, ended.flags & MP_HELD_SHARED ? MP_ONE_READER : MP_ONE_WRITER);
    mp_time_hold(ended, now);
}

static struct mp_frame *enter(struct mp_call call, unsigned options)
{
    struct mp_frame *frame = mp_try_enter_named(call);
    if (!frame && mp_try_pass_named(call, options & MP_ENTER_TAIL))
        frame = mp_at(mp_self.thread->top);
    return frame ? frame
                 : mp_enter_general(call.detail, call.caller, call.slot, call.argument, options);
}

static struct mp_frame *enter_waiting(struct mp_call call, unsigned options,
                                      const struct mp_target *target)
{
    uint32_t probe = mp_detail_probe(call.detail), one = one_of(mp_role_of(probe)), others = 0;
    bool only_waits = mp_rules_of(probe)->is_slow_path;
    struct count count = {0};
    if (only_waits || (mp_has_named_unlock && !holds_already(target)))
        count = join(target, one, &others);
    if (only_waits && target->lock)
        target->lock->only_waits = 1;
    bool contended = only_waits || others >= (one == MP_ONE_READER ? MP_ONE_WRITER : 1);
    struct mp_frame *frame =
        contended ? mp_enter_general(call.detail | MP_DETAIL_CONTENDED, call.caller, call.slot,
                                     call.argument, options | MP_ENTER_ALWAYS_TIMED)
                  : enter(call, options);
    if (!frame) {
        if (count.users)
            mp_leave_users(count.users, one);
        return NULL;
    }
    if (contended && count.users)
        mp_start_waiting_for(frame, target->lock, count.shared);
    frame->shared_queue = mp_number_of_shared_queue(count.shared);
    frame->is_among_users = count.users != NULL;
    return frame;
}

bool mp_is_forwarded_lock_call(const struct mp_call *call)
{
    const struct mp_frame *outer = mp_thread_is_registered() ? mp_at(mp_self.thread->top) : NULL;
    if (!outer || !outer->cell || outer->slot < call->slot)
        return false;
    uint32_t probe = mp_detail_probe(call->detail), outer_probe = mp_probe_of_frame(outer);
    enum mp_role role = mp_role_of(outer_probe);
    if (mp_has_wrapper(outer_probe) || (!mp_role_takes_lock(role) && role != MP_ROLE_UNLOCK))
        return false;
    /* libomp offers libgomp's functions on top of its own. */
    return (mp_rules_of(probe)->is_omp && mp_rules_of(outer_probe)->is_omp) ||
           mp_key_of_holds(probe, call->argument) == mp_key_of_holds(outer_probe, outer->argument);
}

struct mp_frame *mp_enter_forwarded_lock_call(struct mp_call call, unsigned options)
{
    call.detail &= ~MP_DETAIL_VALUE_MASK;
    struct mp_frame *frame = enter(call, options);
    if (frame) {
        frame->is_among_users = 0;
        frame->is_forwarded = 1;
        frame->flags |= MP_FRAME_GENERAL;
        ((struct mp_cell *)mp_at(frame->cell))->forwarded = 1;
    }
    return frame;
}

struct mp_frame *mp_enter_user_lock(struct mp_call call, unsigned options)
{
    uint32_t probe = mp_detail_probe(call.detail);
    enum mp_role role = mp_role_of(probe);
    if (!mp_image_is_recording() || (!mp_thread_is_registered() && !mp_register_thread()))
        return enter(call, options);
    bool only_wakes = role == MP_ROLE_UNLOCK && mp_rules_of(probe)->is_slow_path;
    struct mp_target target =
        mp_target_of(probe, call.argument, role != MP_ROLE_UNLOCK || only_wakes ? call.caller : 0);
    if (role == MP_ROLE_UNLOCK) {
        if (only_wakes)
            wake_waiters(&target, call.caller);
        else
            release(&target);
        mp_end_waking();
        return enter(call, options);
    }
    call.detail = mp_detail(probe, target.row);
    call.argument = target.key == target.row ? target.key & MP_DETAIL_VALUE_MASK : call.argument;
    struct mp_frame *frame =
        mp_role_waits_for_lock(role) ? enter_waiting(call, options, &target) : enter(call, options);
    /* So that the inline path need not ask any call for its role as it ends. */
    if (frame) {
        frame->flags |= MP_FRAME_GENERAL;
        frame->is_forwarded = 0;
    }
    return frame;
}

static bool is_acquired(uint32_t probe, uint64_t result)
{
    switch (mp_rules_of(probe)->success) {
    case MP_SUCCESS_BY_ROLE:
        return mp_role_waits_for_lock(mp_role_of(probe)) || !(uint32_t)result;
    case MP_SUCCESS_ZERO:
        return !(uint32_t)result;
    case MP_SUCCESS_TRUE:
        return (uint8_t)result;
    default:
        return false;
    }
}

/* Where the call was counted as it began. `lock` is its record, or NULL to look that up. */
static struct count count_of(const struct mp_frame *frame, struct mp_lock *lock)
{
    if (!frame->is_among_users || !mp_role_waits_for_lock(mp_role_of_frame(frame)))
        return (struct count){0};
    struct mp_shared_queue *shared = mp_shared_queue_numbered(frame->shared_queue);
    if (!shared && !lock)
        lock = mp_find_lock(mp_lock_wanted(frame));
    return count_in(&(struct mp_target){.lock = lock}, shared);
}

/* Whoever gets a lock for itself knows that all earlier holds have ended, seen or not. */
static void take_ownership(const struct mp_target *target, struct count count,
                           uint64_t waited_since)
{
    uint32_t owner = mp_load(&count.users->owner), missed = 0;
    mp_store(&count.users->owner, mp_self.thread->tid);
    if (owner) {
        mp_leave_users(count.users, MP_ONE_WRITER);
        missed++;
    }
    const struct mp_contention *contention = mp_at(target->lock->contention);
    const struct mp_queue *queue = count.shared ? &count.shared->queue : &contention->queue;
    bool saw_no_release = waited_since && mp_load(&queue->last_release) < waited_since;
    if (saw_no_release &&
        (uint16_t)mp_load(&count.users->word) > mp_waiter_count(mp_load(&queue->waiting))) {
        mp_leave_users(count.users, MP_ONE_READER);
        missed++;
    }
    /* A process that was killed as it waited is still counted. */
    target->lock->contended_alone = saw_no_release ? target->lock->contended_alone + 1 : 0;
    if (target->lock->contended_alone >= MOST_CONTENDED_ALONE)
        mp_store(&count.users->word, mp_load(&count.users->word) >> 32 << 32 | MP_ONE_WRITER);
    if (missed)
        mp_fetch_add(&target->lock->unreleased, missed);
}

bool mp_leave_user_lock(struct mp_frame *frame, uint64_t end, uint64_t result)
{
    if (frame->is_forwarded) {
        mp_close_general(frame, end, &result);
        return false;
    }
    uint32_t probe = mp_probe_of_frame(frame);
    enum mp_role role = mp_role_of(probe);
    uintptr_t caller = mp_caller_of(mp_at(frame->cell));
    uint64_t waited_since = frame->flags & MP_FRAME_WAITING ? frame->start : 0;
    bool acquired = is_acquired(probe, result),
         is_held = acquired && !mp_rules_of(probe)->is_slow_path && mp_has_named_unlock;
    /* A slow path's lock may have gone, and is not read. */
    struct mp_target target =
        is_held ? mp_target_of(probe, frame->argument, 0) : (struct mp_target){0};
    struct count count = count_of(frame, target.lock);
    mp_ref cell = mp_leave_acquisition(frame, frame->slot, caller, end, &result, acquired, false);
    if (!is_held) {
        if (count.users)
            mp_leave_users(count.users, one_of(role));
        return false;
    }
    bool again =
        mp_role_waits_for_lock(role) ? mp_find_hold(target.key) != NULL : holds_already(&target);
    if (!again && !mp_role_waits_for_lock(role))
        count = join(&target, one_of(role), &(uint32_t){0});
    if (count.users && target.lock && !mp_role_is_reader(role))
        take_ownership(&target, count, waited_since);
    uint32_t flags = (mp_role_is_reader(role) ? MP_HELD_SHARED : 0) | (again ? MP_HELD_AGAIN : 0) |
                     (count.users ? 0 : MP_HELD_UNCOUNTED);
    mp_begin_hold_at(target.key, caller, cell ? mp_resumed_after_general(end) : 0, cell, flags);
    return true;
}

void mp_give_up_user_lock(const struct mp_frame *frame)
{
    struct count count =
        mp_lock_wanted(frame) & MP_USER_LOCK ? count_of(frame, NULL) : (struct count){0};
    if (count.users)
        mp_leave_users(count.users, one_of(mp_role_of_frame(frame)));
}
