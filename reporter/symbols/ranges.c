#include "symbols/ranges.h"

#include "base/compiler.h"

static int by_start_then_rank(const void *left, const void *right)
{
    const struct mp_range *a = left, *b = right;
    return a->start != b->start ? MP_COMPARE(a->start, b->start) : MP_COMPARE(a->rank, b->rank);
}

void mp_ranges_sort(mp_ranges *ranges)
{
    MP_SORT(*ranges, by_start_then_rank);
    uint64_t reach = 0;
    for (size_t i = 0; i < ranges->count; i++) {
        reach = MP_MAX(reach, ranges->items[i].end);
        ranges->items[i].reach = reach;
    }
}

const struct mp_range *mp_ranges_find(const mp_ranges *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? mp_ranges_next(ranges, ranges->items + low, address) : NULL;
}

const struct mp_range *mp_ranges_next(const mp_ranges *ranges, const struct mp_range *range,
                                      uint64_t address)
{
    while (range > ranges->items && (--range)->reach > address)
        if (range->end > address)
            return range;
    return NULL;
}
