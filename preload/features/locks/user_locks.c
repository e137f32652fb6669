#include "features/locks/user_locks.h"

#include "features/locks/holds.h"
#include "features/locks/lock_table.h"
#include "probe/threads.h"

#define ONE_WRITER (UINT64_C(1) << 32)

/*
 * We cannot read a user's lock, so we count the threads that hold or want it. Returns whether the
 * caller has to wait.
 */
static bool join_users(uint32_t probe, uintptr_t address, uintptr_t caller, bool shared)
{
    if (!mp_has_named_unlock || !mp_image_is_recording() ||
        (!mp_thread_is_registered() && !mp_register_thread()))
        return false;
    struct mp_lock *lock = mp_lock_in_use(address, probe, caller, false);
    uint64_t others = lock ? mp_fetch_add(&lock->users, shared ? 1 : ONE_WRITER) : 0;
    return others >= (shared ? ONE_WRITER : 1) && !mp_search_holds(mp_self.thread, address);
}

static void leave_users(uintptr_t address, bool shared)
{
    struct mp_lock *lock = mp_find_lock(address);
    uint64_t one = shared ? 1 : ONE_WRITER, users = lock ? mp_load(&lock->users) : 0;
    while ((uint32_t)(users / one) && !mp_compare_exchange(&lock->users, &users, users - one))
        continue;
}

static void release(uintptr_t address)
{
    const struct mp_held *held = mp_about_to_release(address);
    /* Without a hold, it was taken by another thread. */
    if (mp_thread_is_registered())
        leave_users(address, held && held->flags & MP_HELD_SHARED);
    if (!held)
        return;
    struct mp_held ended = mp_ended_hold(*held);
    mp_end_hold(held);
    mp_time_hold(ended, mp_now());
}

struct mp_frame *mp_enter_user_lock(struct mp_call call, unsigned options)
{
    uint32_t probe = mp_detail_probe(call.detail);
    enum mp_role role = mp_role_of(probe);
    uintptr_t address = mp_lock_key(probe, call.argument);
    struct mp_frame *frame = NULL;
    bool contended = false;
    if (role == MP_ROLE_UNLOCK)
        release(address);
    else if (mp_role_waits_for_lock(role))
        contended = join_users(probe, address, call.caller, mp_role_is_reader(role));
    else
        frame = mp_try_enter_named(call);
    if (contended)
        frame = mp_enter_contended(call.detail, call.caller, call.slot, call.argument, options);
    else if (!frame)
        frame = mp_enter_general(call.detail, call.caller, call.slot, call.argument, options);
    /* So that the inline path need not ask any call for its role as it ends. */
    if (frame && role != MP_ROLE_UNLOCK)
        frame->flags |= MP_FRAME_GENERAL;
    return frame;
}

void mp_leave_user_lock(struct mp_frame *frame, uint64_t end, uint64_t result)
{
    const struct mp_cell *cell = mp_at(frame->cell);
    enum mp_role role = mp_role_of_frame(frame);
    uintptr_t address = mp_lock_wanted(frame), slot = frame->slot;
    uintptr_t caller = mp_caller_of(cell);
    bool acquired = mp_role_waits_for_lock(role) || (uint32_t)result == 0;
    mp_ref timed_cell = mp_leave_acquisition(frame, slot, caller, end, &result, acquired, false);
    if (!acquired || !mp_has_named_unlock)
        return;
    if (!mp_role_waits_for_lock(role))
        join_users(mp_detail_probe(cell->detail), address, caller, mp_role_is_reader(role));
    uint32_t flags = (mp_role_is_reader(role) ? MP_HELD_SHARED : 0) |
                     (mp_search_holds(mp_self.thread, address) ? MP_HELD_AGAIN : 0);
    mp_begin_hold_at(address, caller, timed_cell ? mp_resumed_after_general(end) : 0, timed_cell,
                     flags);
}

void mp_give_up_user_lock(const struct mp_frame *frame)
{
    uintptr_t address = mp_lock_wanted(frame);
    enum mp_role role = mp_role_of_frame(frame);
    if (address & MP_USER_LOCK && mp_role_waits_for_lock(role))
        leave_users(address, mp_role_is_reader(role));
}
