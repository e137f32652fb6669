/* Where every block is followed, most come from a stack that their thread has just had. */
#pragma once

#include "runtime/context.h"

/* As mp_full_stack(). */
mp_ref mp_recent_full_stack(struct mp_thread *thread, uintptr_t caller);

/* For a thread that takes over another's state, perhaps in another process. */
void mp_forget_recent_stacks(struct mp_thread *thread);
