/* These run wherever the machine, or its emulator, has a PMU. */
#include "../machine.h"
#include "checks.h"

#include <stdio.h>

#define TURNS 20000000UL

TestSuite(real_pmu, .init = need_pmu, .timeout = 60);

/* Two instructions a turn. */
static void spin(uint64_t turns)
{
#ifdef __x86_64__
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#endif
}

/* Some cores count an extra instruction for each interrupt. */
static void expect_near(uint64_t count, uint64_t expected, uint64_t slack)
{
    cr_expect(count + slack >= expected && count <= expected + slack, "%lu, not %lu", count,
              expected);
}

Test(real_pmu, a_loop_has_its_known_number_of_instructions)
{
    struct mp_counters *set = started(OPTS(.events = "instructions:u,cycles:u"));
    uint64_t before = read_now(set, 0);
    spin(TURNS);
    expect_near(read_now(set, 0) - before, 2 * TURNS, TURNS / 500);
    cr_expect_gt(read_now(set, 1), TURNS / 4);
    mp_counters_close(set);
}

Test(real_pmu, the_register_agrees_with_the_kernel)
{
    need_user_reads();
    struct mp_counters *set = started(OPTS(.events = "instructions:u"));
    cr_assert(mp_counters_reads_in_user_space(set));
    spin(TURNS);
    uint64_t from_register = read_now(set, 0);
    must(mp_counters_stop(set, &err));
    expect_near(count_of(set, 0, 0, MP_SPAN_TOTAL).value, from_register, TURNS / 500);
    mp_counters_close(set);
}

Test(real_pmu, more_events_than_counters_take_turns_and_are_flagged)
{
    cr_assert_gt(mp_hardware_counters(), 0);
    char events[2048] = "";
    int count = 2 * mp_hardware_counters() + 3;
    for (int i = 0; i < count; i++)
        snprintf(events + strlen(events), sizeof events - strlen(events), "instructions:u,");
    struct mp_counters *set = started(OPTS(.events = events, .flags = MP_COUNTERS_MULTIPLEX));
    spin(25 * TURNS);
    must(mp_counters_stop(set, &err));
    for (int i = 0; i < count; i++) {
        cr_expect(count_of(set, i, 0, MP_SPAN_TOTAL).flags & MP_COUNT_SCALED);
        expect_near(count_of(set, i, 0, MP_SPAN_TOTAL).value, 50 * TURNS, 15 * TURNS);
    }
    mp_counters_close(set);
}
