/* A set of addresses that can be asked for those in a range. Lock-free, and safe in handlers. */
#pragma once

#include "base/compiler.h"
#include "base/hash.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void mp_address_visitor(uintptr_t address);

enum { MP_NEAR_BITS = 12, MP_NEAR = 1 << MP_NEAR_BITS, MP_NEAR_COUNTER_BITS = 13 };

/* By a hash of the page: how many addresses lie in it or in the next. Never too few. */
extern MP_HIDDEN uint16_t mp_watched_near[1 << MP_NEAR_COUNTER_BITS];

MP_INLINE uint16_t *mp_near_counter(uintptr_t address)
{
    return &mp_watched_near[mp_hash_word(address >> MP_NEAR_BITS, MP_NEAR_COUNTER_BITS)];
}

/* False only if none is watched from `start` to MP_NEAR bytes past it. */
MP_INLINE bool mp_may_be_near_watched(uintptr_t start)
{
    return mp_load(mp_near_counter(start));
}

/* False if there is no room. */
bool mp_watch_address(uintptr_t address);

/* Returns whether it was watched. */
bool mp_unwatch_address(uintptr_t address);

/* Visits those in the range. It is up to the visitor to unwatch them. */
void mp_each_watched(uintptr_t start, size_t size, mp_address_visitor *visit);

/* Gives the memory back, once no thread can be using it. */
void mp_release_watched(void);
