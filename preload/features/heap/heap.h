/*
 * Follows blocks from their allocation to their free. A call that is no sample pays one count-down,
 * and a free one look at the filter.
 */
#pragma once

#include "features/heap/blocks.h"
#include "probe/features.h"

/* Counts the bytes down. If true, nothing has changed, and the call needs mp_pick_block(). */
MP_INLINE bool mp_gap_ends_in(uint64_t size)
{
    uint64_t left = mp_self.until_sample;
    if (mp_unlikely(size >= left))
        return true;
    mp_self.until_sample = left - size - 1;
    return false;
}

/* Before a call at `slot` on the stack. One that an allocator makes itself is not picked. */
struct mp_heap_pick mp_pick_block(uint32_t probe, uint64_t size, uintptr_t slot);
/* The same for a call that is to be followed whatever its size, on a registered thread. */
struct mp_heap_pick mp_pick_call(uintptr_t slot);

struct mp_new_block {
    uintptr_t address; /* 0 if the call failed */
    uint64_t size;
    uint32_t probe;
    enum mp_block_source source;
    uintptr_t caller;
};

/* After a call that was picked. */
void mp_block_allocated(const struct mp_new_block *block, struct mp_heap_pick pick);

/* Before a block is freed. */
void mp_block_freed(uintptr_t address, enum mp_block_source source);

/* The same in two steps, around a call that may fail. The first comes before the count-down. */
typedef uintptr_t mp_old_block;
mp_old_block mp_begin_resizing(uintptr_t address, enum mp_block_source source);
void mp_end_resizing(mp_old_block block, bool is_gone);

/* The heap's work, which is taken off the calls around it. */
struct mp_heap_work {
    struct mp_thread *thread;
    uint64_t began;
    struct mp_event_reading counts[MP_MAX_EVENTS];
};

/* Returns the calling thread, or NULL if it is not registered. */
struct mp_thread *mp_begin_heap_work(struct mp_heap_work *work);
/* How long the call took that the work follows. */
uint64_t mp_ticks_of_pick(const struct mp_heap_work *work, struct mp_heap_pick pick);
/* Returns the time. */
uint64_t mp_end_heap_work(const struct mp_heap_work *work);

extern const struct mp_feature mp_heap_feature;
