#include "features/heap/blocks.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum { ADDRESSES = 50000, STEPS = 400000 };

static bool add(uintptr_t address, enum mp_block_source source, uint64_t size)
{
    return mp_add_block(address, source, (struct mp_block){.size = size, .site = 1});
}

/* 0 if there is none. */
static uint64_t take(uintptr_t address, enum mp_block_source source)
{
    mp_block_place place = mp_may_be_sample(address) ? mp_hide_block(address, source) : 0;
    return place ? mp_remove_block(place).size : 0;
}

static void agree_with_an_array(uintptr_t stride)
{
    static uint64_t sizes[ADDRESSES];
    unsigned seed = 7;
    uint64_t count = 0;
    for (uint64_t step = 1; step <= STEPS; step++) {
        size_t i = rand_r(&seed) % ADDRESSES;
        cr_assert_eq(take((i + 1) * stride, MP_FROM_ALLOCATOR), sizes[i]);
        count -= sizes[i] != 0;
        sizes[i] = rand_r(&seed) % 4 ? step : 0;
        count += sizes[i] != 0;
        cr_assert(!sizes[i] || add((i + 1) * stride, MP_FROM_ALLOCATOR, step));
    }
    cr_expect_eq(mp_block_count(), count);
    cr_expect_leq(mp_block_table_bytes(), 210 * count);
}

Test(blocks, packed_addresses)
{
    agree_with_an_array(1);
}

Test(blocks, addresses_of_small_blocks)
{
    agree_with_an_array(48);
}

Test(blocks, addresses_that_all_share_one_count_of_the_filter)
{
    agree_with_an_array((uintptr_t)MP_FILTER_SIZE * 16);
}

Test(blocks, a_hidden_block_leaves_its_address_to_the_next)
{
    add(4096, MP_FROM_ALLOCATOR, 10);
    mp_block_place old = mp_hide_block(4096, MP_FROM_ALLOCATOR);
    add(4096, MP_FROM_ALLOCATOR, 20);
    cr_expect_eq(take(4096, MP_FROM_ALLOCATOR), 20);
    cr_expect_eq(take(4096, MP_FROM_ALLOCATOR), 0);
    mp_unhide_block(old);
    cr_expect_eq(take(4096, MP_FROM_ROLE), 0);
    cr_expect_eq(take(4096, MP_FROM_ALLOCATOR), 10);
    cr_expect_not(mp_may_be_sample(4096));
}
