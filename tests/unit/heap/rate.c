#include "features/heap/rate.h"
#include "probe/random.h"

#include <criterion/criterion.h>
#include <math.h>

Test(rate, a_weight_is_one_over_the_chance_of_being_picked)
{
    for (unsigned shift = 6; shift <= 30; shift += 3)
        for (uint64_t size = 0; size < UINT64_C(64) << shift; size += 1 + size / 7) {
            double chance = -expm1(-ldexp((double)size + 1, -(int)shift));
            double bytes = (double)size / chance, blocks = MP_PARTS_PER_BLOCK / chance;
            struct mp_amount weight = mp_weight_of(size, shift);
            cr_assert_float_eq((double)weight.bytes, bytes, 0.51 + bytes * 1e-5);
            cr_assert_float_eq((double)weight.blocks, blocks, 0.51 + blocks * 1e-5);
            double variance = (double)weight.bytes * (double)(weight.bytes - size);
            cr_assert_float_eq((double)weight.variance, variance / MP_VARIANCE_UNIT, 1);
        }
}

Test(rate, a_block_that_is_sure_to_be_picked_stands_for_itself)
{
    struct mp_amount exact = mp_weight_of(24, 0), large = mp_weight_of(100 << 20, 18);
    cr_expect(exact.bytes == 24 && exact.blocks == MP_PARTS_PER_BLOCK && !exact.variance);
    cr_expect(large.bytes == 100 << 20 && large.blocks == MP_PARTS_PER_BLOCK && !large.variance);
}

Test(rate, gaps_are_the_logarithms_of_even_numbers)
{
    static struct mp_thread thread = {.sampling.random = 1}, twin = {.sampling.random = 1};
    for (int i = 0; i < 200000; i++) {
        double expected = -log(ldexp(mp_random_bits(&twin) | 1, -32));
        double drawn = ldexp((double)mp_random_exponential(&thread), -32);
        cr_assert_float_eq(drawn, expected, 2e-9 + expected * 3e-6);
    }
}
