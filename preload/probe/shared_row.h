/* The row of the finished threads that have none of their own. Callers hold the thread lock. */
#pragma once

#include "runtime/context.h"

/*
 * Moves all of a finished thread's numbers to the shared row. Readers pass over the thread until
 * mp_shared_row_release(). Returns false, and leaves the numbers where they are, if there is no
 * room.
 */
bool mp_shared_row_absorb(struct mp_thread *thread);

/* Once the state that was absorbed last belongs to a new thread. */
void mp_shared_row_release(void);
