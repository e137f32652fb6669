/* Lists of sampled stacks. Any thread may add to one. */
#pragma once

#include "probe/cells.h"

/* The list's tally for the calling thread's stack. NULL if the state has no room at all. */
struct mp_stack_tally *mp_tally_here(struct mp_thread *thread, mp_ref *list);

/* False if there is no room. */
bool mp_merge_tallies(mp_ref *sum, const mp_ref *list);
