#include "profile/buckets.h"
#include "top/recent.h"

#include <criterion/criterion.h>

enum { SECOND = 1000000000, QUICK = 100, SLOW = 200 };

static struct mp_recent recent;

/* A snapshot of one function, with so many calls of QUICK and of SLOW nanoseconds so far. */
static const struct mp_recent_function *snapshot(uint64_t quick, uint64_t slow, uint64_t reset)
{
    struct mp_dump_bucket buckets[] = {{mp_bucket_of(QUICK), quick}, {mp_bucket_of(SLOW), slow}};
    struct mp_dump_sampling sampling = {.sample = 1, .sampled = quick + slow};
    struct mp_dump_function function = {
        .identity = "f", .calls = quick + slow, .samplings = &sampling};
    struct mp_dump_row row = {.function = &function,
                              .sampling = &sampling,
                              .time = {.count = quick + slow,
                                       .sum = quick * QUICK + slow * SLOW,
                                       .min = QUICK,
                                       .max = SLOW,
                                       .bucket_count = 2,
                                       .buckets = buckets}};
    struct mp_section section = {.end = MP_END_RUNNING,
                                 .clock = {.hz = SECOND, .reset = reset},
                                 .functions = &function,
                                 .function_count = 1,
                                 .sampling_count = 1,
                                 .threads = &(struct mp_dump_thread){.rows = &row}};
    mp_recent_begin(&recent, recent.taken_ns + SECOND);
    mp_recent_add(&recent, &section);
    return mp_recent_of(&recent, "f");
}

static void release(void)
{
    mp_recent_release(&recent);
}

TestSuite(recent, .fini = release);

Test(recent, only_calls_since_the_last_snapshot_count)
{
    cr_expect_eq(snapshot(10, 1000, 0)->stats.calls, 0);
    const struct mp_recent_function *function = snapshot(40, 1000, 0);
    cr_expect_eq(function->stats.calls, 30);
    cr_expect_float_eq(function->stats.time.sum, 30 * QUICK, 1e-6);
    cr_expect_float_eq(mp_percentile(&function->stats.time, 100), QUICK, 1e-6);
    cr_expect_eq(snapshot(40, 1000, 0)->stats.time.count, 0);
}

Test(recent, a_reset_starts_again_from_nothing)
{
    snapshot(10, 1000, 0);
    cr_expect_eq(snapshot(20, 5, 1)->stats.time.count, 25);
}
