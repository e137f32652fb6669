/* Locks that the user has given roles to: only their functions are known, and not their word. */
#pragma once

#include "probe/probe.h"

/* For a function that takes such a lock or gives it up. Returns as mp_enter_general() does. */
struct mp_frame *mp_enter_user_lock(struct mp_call call, unsigned options);

/* Whether another function of the same lock makes this call, which is then merely timed. */
bool mp_is_forwarded_lock_call(const struct mp_call *call);
struct mp_frame *mp_enter_forwarded_lock_call(struct mp_call call, unsigned options);

/* For one that takes it. Returns whether a hold has begun. */
bool mp_leave_user_lock(struct mp_frame *frame, uint64_t end, uint64_t result);

/* For an acquisition that ends without the lock. Does nothing for a wrapper's. */
void mp_give_up_user_lock(const struct mp_frame *frame);
