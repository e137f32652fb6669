#include "features/heap/rate.h"

#include "features/heap/blocks.h"
#include "probe/overhead.h"
#include "probe/random.h"
#include "runtime/clock.h"

enum {
    FINEST = 6,
    /* Time alone never makes it coarser than this, which keeps a GiB within 1.6%. */
    USUAL = 18,
    /* A larger heap is held to 2^12 samples or twice that, so that the filter stays nearly empty.
     */
    SAMPLES_IN_LARGE_HEAP = 12,
    CROWDED_FILTER = 8192,
    COARSEST = 24,
    STEPS_PER_SHIFT = 64,
    ONE_PART_IN = 200,
    MOST_DEBT_US = 100 * 1000,
    IDLE_US_PER_STEP = 250,
    /* A cold sample counts a step for each us, up to this. */
    MOST_STEPS_UP = 16,
};

static unsigned least_shift(void)
{
    uint64_t gap = mp_load(&mp_state->heap.ledgers[MP_OF_HEAP].live) >> SAMPLES_IN_LARGE_HEAP;
    return MP_MIN(63 - __builtin_clzll(gap | 1 << FINEST), COARSEST);
}

static unsigned next_shift(void)
{
    const struct mp_heap_of_image *heap = &mp_state->heap;
    unsigned shift = heap->mode == MP_HEAP_EXACT
                         ? 0
                         : MP_MAX(mp_load(&heap->level) / STEPS_PER_SHIFT, least_shift());
    /* The samples thin out faster than the table fills, so it is never quite full. */
    unsigned crowding = mp_block_crowding();
    return MP_MIN(MP_MAX(shift, crowding ? 8 + 3 * crowding : 0), 48U);
}

void mp_draw_gap(struct mp_thread *thread)
{
    unsigned shift = next_shift();
    uint8_t *coarsest = &mp_state->heap.coarsest, before = mp_load(coarsest);
    while (shift > before && !mp_compare_exchange(coarsest, &before, shift))
        continue;
    thread->heap.shift = shift;
    thread->heap.is_drawn = true;
    mp_self.until_sample =
        shift ? (uint64_t)((unsigned __int128)mp_random_exponential(thread) << shift >> 32) : 0;
}

enum { UNIT_BITS = 62, DOUBLINGS = 10 };

static uint64_t times(uint64_t a, uint64_t b)
{
    return (uint64_t)((unsigned __int128)a * b >> UNIT_BITS);
}

/* 1 - exp(-bytes / 2^shift), from a series for a small part of it: q(2x) = q(x) * (2 - q(x)). */
static uint64_t chance_of(uint64_t bytes, unsigned shift)
{
    uint64_t x = bytes << (UNIT_BITS - DOUBLINGS - shift), square = times(x, x);
    uint64_t chance = x - square / 2 + times(square, x) / 6;
    for (int i = 0; i < DOUBLINGS; i++)
        chance = times(chance, (UINT64_C(2) << UNIT_BITS) - chance);
    return chance;
}

struct mp_amount mp_weight_of(uint64_t size, unsigned shift)
{
    enum { CERTAIN = 16, WEIGHT_BITS = 24 };
    if (!shift || size >> shift >= CERTAIN)
        return (struct mp_amount){size, MP_PARTS_PER_BLOCK, 0};
    /* Each block counts one byte more, so that empty ones are sampled too. */
    uint64_t chance = chance_of(size + 1, shift);
    unsigned zeros = __builtin_clzll(chance);
    unsigned __int128 weight = (UINT64_C(1) << 63) / (chance << zeros >> 32);
    weight = weight << zeros << WEIGHT_BITS >> 33;
    const uint64_t half = 1 << (WEIGHT_BITS - 1);
    uint64_t bytes = MP_MAX((uint64_t)((weight * size + half) >> WEIGHT_BITS), size);
    unsigned __int128 variance = (unsigned __int128)bytes * (bytes - size) + MP_VARIANCE_UNIT - 1;
    return (struct mp_amount){bytes,
                              (uint64_t)((weight * MP_PARTS_PER_BLOCK + half) >> WEIGHT_BITS),
                              (uint64_t)MP_MIN(variance / MP_VARIANCE_UNIT, UINT64_C(1) << 52)};
}

/* Threads may lose each other's steps, which only slows the change. */
void mp_pay_for_sample(uint64_t began, uint64_t now)
{
    struct mp_heap_of_image *heap = &mp_state->heap;
    if (heap->mode == MP_HEAP_EXACT)
        return;
    uint64_t us = MP_MAX(mp_rough_ticks_of_us(1), 1U), ticks = mp_excess(now, began);
    uint64_t paid_until = mp_load(&heap->paid_until), level = mp_load(&heap->level);
    if (paid_until > began || mp_block_count() > CROWDED_FILTER)
        level += MP_MIN(1 + ticks / us, (uint64_t)MOST_STEPS_UP);
    else
        level = mp_excess(level, MP_MIN(1 + (began - paid_until) / (IDLE_US_PER_STEP * us),
                                        (uint64_t)STEPS_PER_SHIFT));
    level = MP_MAX(level, (uint64_t)FINEST * STEPS_PER_SHIFT);
    mp_store(&heap->level, MP_MIN(level, (uint64_t)(USUAL + 1) * STEPS_PER_SHIFT - 1));
    mp_store(&heap->paid_until,
             MP_MIN(MP_MAX(paid_until, began) + ticks * ONE_PART_IN, now + MOST_DEBT_US * us));
}
