/* Keeping the slowest calls of each function, with their stacks. */
#pragma once

#include "runtime/context.h"

/*
 * For a call that has just been recorded. `duration` is what its histogram got. Returns a duration
 * up to which the function's later calls need not be offered.
 */
uint64_t mp_offer_slow_call(struct mp_thread *thread, const struct mp_record *call,
                            uint64_t duration);

/* Whether stacks are waiting for the thread to release a lock. */
bool mp_has_deferred_stacks(const struct mp_thread *thread);

/* Unwinds those whose lock is free now; all of them if the thread or the process is ending. */
void mp_unwind_deferred_stacks(struct mp_thread *thread, bool ending);

void mp_unmap_deferred_stacks(struct mp_thread *thread);
/* For those of another process. */
void mp_forget_deferred_stacks(struct mp_thread *thread);
