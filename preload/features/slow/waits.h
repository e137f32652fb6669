/* What only the kernel's files tell: a thread's time on the run queue, and its cgroup's quota. */
#pragma once

#include "features/slow/usage.h"
#include "profile/state.h"

/* As an image starts. */
void mp_start_waits(void);
/* False in a forked child, which must stay cheap. */
bool mp_is_first_image(void);
/* As it ends. Notes whether it has been throttled. */
void mp_finish_waits(void);

/*
 * Adds what the files show to the cause of one of this thread's calls, if that was long off the
 * CPU. Call it, and mp_follow_up(), after mp_step_aside().
 */
void mp_explain_wait(struct mp_thread *thread, struct mp_slow_call *call);

/* Whether a wait has lately been left unplaced, so that the thread's usage is to be read often. */
bool mp_is_following_up(const struct mp_thread *thread, uint64_t now);
/* Whether waits that could not be placed call for a fresh reading to compare later calls with. */
bool mp_wants_follow_up(const struct mp_thread *thread, const struct mp_usage *now);
void mp_follow_up(struct mp_thread *thread);

/* For a thread that has ended. */
void mp_clear_waits(struct mp_thread *thread);
