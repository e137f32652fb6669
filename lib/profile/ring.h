/* A thread's latest calls. The owner overwrites the oldest and never waits for a reader. */
#pragma once

#include "arch_local.h"
#include "base/compiler.h"
#include "profile/state.h"

#include <stdbool.h>

static inline uint32_t mp_ring_turn(uint64_t position)
{
    return (uint32_t)position + 1;
}

MP_INLINE void mp_ring_fill(struct mp_thread *thread, uint64_t position, struct mp_record record)
{
    struct mp_record *slot = &thread->ring[position % MP_RING_SLOTS];
    mp_order_stores();
    mp_store(&slot->start, record.start);
    mp_store(&slot->duration, record.duration);
    mp_store(&slot->argument, record.argument);
    mp_store(&slot->cell, record.cell);
    mp_store_release(&slot->turn, mp_ring_turn(position));
}

MP_INLINE void mp_ring_push(struct mp_thread *thread, struct mp_record record)
{
    /* Claiming the slot first keeps a signal handler's push out of it. */
    mp_ring_fill(thread, mp_local_fetch_add(&thread->ring_head, 1), record);
}

/* Returns false if the record is not whole yet, or was overwritten. */
static inline bool mp_ring_read(const struct mp_thread *thread, uint64_t position,
                                struct mp_record *record)
{
    const struct mp_record *slot = &thread->ring[position % MP_RING_SLOTS];
    record->turn = mp_load_acquire(&slot->turn);
    record->start = mp_load(&slot->start);
    record->duration = mp_load(&slot->duration);
    record->argument = mp_load(&slot->argument);
    record->cell = mp_load(&slot->cell);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return record->turn == mp_ring_turn(position) &&
           mp_load(&thread->ring_head) - position <= MP_RING_SLOTS;
}
