/* What each site and the whole process hold, now and at the peak. Threads share all of it. */
#pragma once

#include "runtime/context.h"

/* For the present call, which came from `caller`. NULL if there is no room. */
struct mp_heap_site *mp_heap_site_of(struct mp_thread *thread, uint32_t probe, uint64_t size,
                                     enum mp_memory_kind kind, uintptr_t caller);

/* `ticks` is how long the call took. */
void mp_count_allocation(struct mp_heap_site *site, struct mp_amount weight, uint64_t ticks);

/* `size` is the part of the weight that is the block's own. */
void mp_raise_held(struct mp_heap_site *site, struct mp_amount weight, uint64_t size, uint64_t now);
void mp_lower_held(struct mp_heap_site *site, struct mp_amount weight, uint64_t size, uint64_t now);

void mp_count_lifetime(struct mp_heap_site *site, uint64_t blocks, uint64_t ticks);

/* For the next tenant of a state, which starts with nothing. */
void mp_close_ledgers(void);
