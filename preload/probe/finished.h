/* Which finished threads keep a row of their own. Callers hold the thread lock. */
#pragma once

#include "runtime/context.h"

enum { MP_KEPT_APART = 128 };

/* In a forked child. */
void mp_forget_finished_threads(void);

/* Takes in a thread that has finished. Returns the one that can now be spared, if there is one. */
struct mp_thread *mp_rank_finished_thread(struct mp_thread *thread);
