/*
 * The sampled blocks that are live, by address. Calls about one address never overlap, so a place
 * is claimed by one compare-and-swap and needs no lock.
 */
#pragma once

#include "runtime/context.h"

enum { MP_FILTER_SIZE = 256 * 1024 };

/* How many samples lie at addresses with each index. A count that reaches its top stays there. */
extern MP_HIDDEN uint8_t mp_block_filter[MP_FILTER_SIZE];

/* Neighbours share a line of the filter, so it takes a sixteenth of the cache that they do. */
MP_INLINE uint8_t *mp_filter_of(uintptr_t address)
{
    return &mp_block_filter[address / 16 % MP_FILTER_SIZE];
}

MP_INLINE bool mp_may_be_sample(uintptr_t address)
{
    return mp_load(mp_filter_of(address));
}

struct mp_block {
    uint64_t size : 56;
    uint64_t shift : 8; /* see rate.h */
    uint64_t born;
    mp_ref site;
    uint32_t tid;
};

/* A user's own allocator may hand out a piece at the address of the block that it is cut from. */
enum mp_block_source { MP_FROM_ALLOCATOR, MP_FROM_ROLE };

/* The place of a block in the table, or 0. */
typedef uintptr_t mp_block_place;

void mp_prefetch_block(uintptr_t address, enum mp_block_source source);
/* Before the program has the block. Returns its record, or NULL if there is no room. */
struct mp_block *mp_add_block(uintptr_t address, enum mp_block_source source,
                              struct mp_block block);

/* Finds a block and hides it, since its address may come back before its call has returned. */
mp_block_place mp_hide_block(uintptr_t address, enum mp_block_source source);
/* The same among the blocks that were added since the table last grew, as a rule. */
mp_block_place mp_hide_recent_block(uintptr_t address, enum mp_block_source source);
void mp_unhide_block(mp_block_place place);
/* Its site is 0 if a fork has wiped the table meanwhile. */
struct mp_block mp_remove_block(mp_block_place place);

uint64_t mp_block_count(void);
/* Above 0 if the table should have grown and could not: 1 more for each 32nd of its room. */
unsigned mp_block_crowding(void);
size_t mp_block_table_bytes(void);

void mp_forget_blocks(void);
void mp_release_blocks(void);
