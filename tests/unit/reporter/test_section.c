#include "dump/section.h"

#include <criterion/criterion.h>
#include <math.h>

Test(section, a_tick_has_its_unix_time_or_else_the_last_there_is)
{
    struct mp_section section = {.clock = {.hz = 2000000000, .started_ns = 1000}};
    cr_expect_eq(mp_section_unix_ns(&section, 500), 1250);
    section.clock.hz = 1;
    cr_expect_eq(mp_section_unix_ns(&section, UINT64_MAX), UINT64_MAX);
    section.clock.started_ns = UINT64_MAX - 1;
    cr_expect_eq(mp_section_unix_ns(&section, 1), UINT64_MAX);
}

Test(section, a_number_that_does_not_fit_saturates)
{
    cr_expect_eq(mp_saturate(2.9), 2);
    cr_expect_eq(mp_saturate(0x1p63), UINT64_C(1) << 63);
    cr_expect_eq(mp_saturate(0x1p64), UINT64_MAX);
    cr_expect_eq(mp_saturate(INFINITY), UINT64_MAX);
    cr_expect_eq(mp_saturate(-1), 0);
    cr_expect_eq(mp_saturate(NAN), 0);
}
