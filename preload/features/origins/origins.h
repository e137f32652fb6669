/* Full stacks for a sample of the calls, and of the waiting for locks. */
#pragma once

#include "probe/features.h"

extern MP_HIDDEN const struct mp_feature mp_origins_feature;

/*
 * The calling thread has just waited or made others wait for `ticks`, summed over `waiters`
 * threads. Perhaps adds its stack to the list, and then returns true.
 */
bool mp_sample_waiting(mp_ref *tallies, const struct mp_contention *contention, uint64_t ticks,
                       uint64_t waiters);
