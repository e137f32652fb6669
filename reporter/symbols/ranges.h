/* Address ranges, which may nest or overlap, searched for the one that covers an address. */
#pragma once

#include "common/memory.h"

#include <limits.h>
#include <stdint.h>

struct mp_range {
    uint64_t start, end;
    uint64_t reach; /* the highest end up to here, once sorted */
    unsigned rank;  /* among ranges with one start, the highest wins */
    const void *value;
};

typedef MP_VECTOR(struct mp_range) mp_ranges;

/* A rank for the range that is added next, which lets the earlier ones win. */
#define MP_RANK_IN_ORDER(ranges) (UINT_MAX - (unsigned)(ranges).count)

void mp_ranges_sort(mp_ranges *ranges);

/* Of the sorted ranges that cover the address, the one that starts last; or NULL. */
const struct mp_range *mp_ranges_find(const mp_ranges *ranges, uint64_t address);

/* The next best after `range`, or NULL. */
const struct mp_range *mp_ranges_next(const mp_ranges *ranges, const struct mp_range *range,
                                      uint64_t address);

#define MP_EACH_COVERING(range, ranges, address)                                    \
    for (const struct mp_range *(range) = mp_ranges_find(ranges, address); (range); \
         (range) = mp_ranges_next(ranges, range, address))
