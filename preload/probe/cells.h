/* Finding the cell that a call belongs to. */
#pragma once

#include "base/hash.h"
#include "runtime/context.h"
#include "runtime/registry.h"

/* Where a call came from. `frames` are only needed the first time, and are NULL for just `key`. */
struct mp_origin {
    uint64_t key;
    uintptr_t caller; /* never in measure.so; 0 if it is not known */
    const uintptr_t *frames;
    uint32_t depth;
};

MP_INLINE uint32_t mp_cell_slot(uint64_t key, uint64_t detail)
{
    return mp_hash_word(key + detail * 9, MP_CACHE_BITS);
}

/*
 * Whatever had the slot moves to the one beside it. Otherwise two busy sites that share a slot
 * would drive each other onto the general path at every call.
 */
static inline void mp_cache_cell(struct mp_thread *thread, const struct mp_cell *cell)
{
    uint32_t slot = mp_cell_slot(cell->key, cell->detail);
    if (thread->cache[slot] && thread->cache[slot] != mp_ref_of(cell))
        thread->cache[slot ^ 1] = thread->cache[slot];
    thread->cache[slot] = mp_ref_of(cell);
}

/* NULL if it is not in the cache. */
MP_INLINE struct mp_cell *mp_cached_cell(struct mp_thread *thread, uint64_t key, uint64_t detail)
{
    /* An empty slot leads to the state's magic number, which is no address. */
    struct mp_cell *cell = mp_at(thread->cache[mp_cell_slot(key, detail)]);
    if (mp_likely(cell->match == key && cell->detail == detail))
        return cell;
    /* The slot is worked out again, so that a hit need keep no register for it. */
    uint64_t same_key = key;
    __asm__ volatile("" : "+r"(same_key));
    cell = mp_at(thread->cache[mp_cell_slot(same_key, detail) ^ 1]);
    return cell->match == key && cell->detail == detail ? cell : NULL;
}

/* The return address of a cell's calls, or 0 for an overflow cell. */
static inline uintptr_t mp_caller_of(const struct mp_cell *cell)
{
    return cell->site ? ((const struct mp_site *)mp_at(cell->site))->frames[0].address : 0;
}

/* The cell of rate 1, or past a limit an overflow cell. NULL only if the state has no room at all.
 */
struct mp_cell *mp_find_cell(struct mp_thread *thread, const struct mp_origin *origin,
                             uint64_t detail);

/* For a feature's `find_cell`. NULL if there is no such cell, and none may or can be added. */
struct mp_cell *mp_cell_at_site(struct mp_thread *thread, const struct mp_origin *origin,
                                uint64_t detail, struct mp_lock *lock, bool may_add);

/* The cell's sibling for that rate, which may be itself. NULL if there is no room. */
struct mp_cell *mp_cell_at_rate(struct mp_thread *thread, const struct mp_cell *cell,
                                uint32_t rate);

/* See MP_KEY_OF_SKIPPED. NULL if there is no room. */
struct mp_cell *mp_cell_of_skipped(struct mp_thread *thread, uint32_t probe, uint32_t rate);

void mp_clear_cell(struct mp_cell *cell);
