/* Locks that the user has given roles to: only their functions are known, and not their word. */
#pragma once

#include "probe/probe.h"

/* These two take a registered thread's call, and return as mp_enter_general() does. */
struct mp_frame *mp_enter_user_lock(const struct mp_call *call, const struct mp_lock_rules *rules,
                                    unsigned options);
/* `not_held` is told first if the thread is not known to hold the lock. */
struct mp_frame *mp_enter_user_unlock(const struct mp_call *call, const struct mp_lock_rules *rules,
                                      unsigned options, void (*not_held)(uintptr_t key));

/*
 * For the top frame, if it has MP_FRAME_TAKES_LOCK. `end` may be 0 if it is unclocked. Returns
 * whether a hold has begun.
 */
bool mp_leave_user_lock(struct mp_frame *frame, uint64_t end, uint64_t result);

/* For an acquisition that ends without the lock. Does nothing for a wrapper's. */
void mp_give_up_user_lock(const struct mp_frame *frame);
