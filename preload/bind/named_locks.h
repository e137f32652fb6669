/* Leads the calls of a user's lock functions to the locks and to their order. */
#pragma once

#include "features/locks/lock_rules.h"
#include "features/locks/user_locks.h"
#include "features/order/order.h"
#include "probe/passing.h"
#include "probe/threads.h"

/* Whether another function of the same lock makes this call, which is then merely timed. */
MP_INLINE bool mp_is_forwarded_lock_call(const struct mp_call *call,
                                         const struct mp_lock_rules *rules)
{
    const struct mp_frame *outer = mp_at(mp_self.thread->top);
    if (!outer->cell || outer->slot < call->slot)
        return false;
    uint32_t probe = mp_probe_of_frame(outer);
    enum mp_role role = mp_role_of(probe);
    if (mp_has_wrapper(probe) || (!mp_role_takes_lock(role) && role != MP_ROLE_UNLOCK))
        return false;
    /* libomp offers libgomp's functions on top of its own. */
    return (rules->is_omp && mp_rules_of(probe)->is_omp) ||
           mp_key_of_holds(rules, call->argument) ==
               mp_key_of_holds(mp_rules_of(probe), outer->argument);
}

static MP_COLD struct mp_frame *mp_enter_forwarded(const struct mp_call *call, unsigned options)
{
    struct mp_frame *frame =
        mp_enter_named((struct mp_call){call->detail & ~MP_DETAIL_VALUE_MASK, call->caller,
                                        call->slot, call->argument},
                       options);
    if (frame)
        ((struct mp_cell *)mp_at(frame->cell))->forwarded = 1;
    return frame;
}

/* Returns as mp_enter_general() does. */
MP_INLINE struct mp_frame *mp_named_lock_enter(const struct mp_call *call, enum mp_role role,
                                               unsigned options)
{
    if (mp_unlikely(!mp_thread_is_registered()) &&
        !(mp_image_is_recording() && mp_register_thread()))
        return mp_enter_general(call->detail, call->caller, call->slot, call->argument, options);
    const struct mp_lock_rules *rules = mp_rules_of(mp_detail_probe(call->detail));
    if (mp_unlikely(mp_is_forwarded_lock_call(call, rules)))
        return mp_enter_forwarded(call, options);
    return role == MP_ROLE_UNLOCK ? mp_enter_user_unlock(call, rules, options, mp_order_releasing)
                                  : mp_enter_user_lock(call, rules, options);
}

/* Takes what mp_leave_user_lock() does. */
MP_INLINE void mp_named_lock_leave(struct mp_frame *frame, uint64_t end, uint64_t result)
{
    uint32_t probe = mp_probe_of_frame(frame);
    if (mp_leave_user_lock(frame, end, result) && !mp_is_for_groups(mp_rules_of(probe)))
        mp_order_user_attempted(probe);
}
