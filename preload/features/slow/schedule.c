/*
 * Regular readings settle every call that is twice as long as the gap between them. A shorter call
 * is only kept for long if its function is seldom called, so such calls get an extra reading of
 * their own. Finding them takes a look at each call, which is given up while calls are dense.
 *
 * An allowance is kept as the time by which all that has been spent will have been earned.
 */
#include "features/slow/schedule.h"

#include "probe/overhead.h"
#include "runtime/clock.h"
#include "runtime/context.h"

enum {
    GAP_US = 180,
    LONGEST_GAP_US = 20 * 1000,
    REGULAR_ONE_PART_IN = 200,
    EXTRA_ONE_PART_IN = 300,
    /* Extra readings are saved up for this long, and a new thread has this much to begin with. */
    SAVINGS_US = 150 * 1000,
    FIRST_SAVINGS_US = 6000,
    LOOK_EVERY_US = 20,
    LOOKS_SAVED_US = 100 * 1000,
    REST_US = 200 * 1000,
    /* A function is seldom called below this count, which is halved this often. */
    SELDOM = 32,
    HALVE_EVERY_US = 32 * 1000,
    /* The first calls from a site, or of a size, are the ones that touch new memory. */
    FIRST_CALLS = 2,
    /* A reading that takes this much longer than the last has been preempted. */
    PREEMPTED_US = 50,
    /* Beside a log, the gap is this part of its age: some 300 readings in the first day. */
    PART_OF_AGE = 16,
    LOOK_AT_LOG_US = 100 * 1000,
};

void mp_start_schedule(struct mp_schedule *schedule, uint64_t now, bool head_start)
{
    schedule->us = MP_MAX(mp_ticks_of_ns(1000), 1U);
    schedule->extra_paid_at =
        head_start ? now : now + (SAVINGS_US - FIRST_SAVINGS_US) * schedule->us;
    schedule->halved = now;
}

/* With a high threshold, only calls that long need settling. `ctl` may lower it at any time. */
static uint64_t gap_us(void)
{
    uint64_t third = mp_load(&mp_state->slow.threshold_ns) / 3000;
    return MP_MIN(MP_MAX(third, (uint64_t)GAP_US), (uint64_t)LONGEST_GAP_US);
}

/* Counts the call. */
static bool is_seldom(struct mp_schedule *schedule, const struct mp_cell *cell, uint64_t now)
{
    if (now > schedule->halved + HALVE_EVERY_US * schedule->us) {
        /* The schedule reads as zeros in a child that a signal handler has forked. */
        uint64_t every = MP_MAX(HALVE_EVERY_US * mp_load(&schedule->us), 1U);
        uint64_t times = MP_MIN((now - schedule->halved) / every, 8U);
        for (size_t i = 0; i < MP_COUNTED_KINDS; i++)
            schedule->calls[i] >>= times;
        schedule->halved = now;
    }
    uint32_t kind = 2 * mp_detail_probe(cell->detail) + !!(cell->detail & MP_DETAIL_CONTENDED);
    uint8_t *calls = &schedule->calls[kind % MP_COUNTED_KINDS];
    *calls += *calls < UINT8_MAX;
    return *calls <= SELDOM || cell->count <= FIRST_CALLS;
}

bool mp_wants_reading(struct mp_schedule *schedule, const struct mp_cell *cell, uint64_t now)
{
    if (now < schedule->resting_until)
        return now >= schedule->due;
    schedule->looks_paid_at = MP_MAX(schedule->looks_paid_at, now) + LOOK_EVERY_US * schedule->us;
    if (schedule->looks_paid_at > now + LOOKS_SAVED_US * schedule->us || gap_us() > GAP_US)
        schedule->resting_until = now + REST_US * schedule->us;
    return (is_seldom(schedule, cell, now) &&
            schedule->extra_paid_at < now + SAVINGS_US * schedule->us) ||
           now >= schedule->due;
}

uint64_t mp_pay_for_reading(struct mp_schedule *schedule, uint64_t began, uint64_t ended)
{
    uint64_t ticks = mp_excess(ended, began), last = schedule->last_cost;
    uint64_t cost = ticks > last + PREEMPTED_US * schedule->us ? last : ticks;
    /* Where system calls have become that slow, it gets there in a few steps. */
    schedule->last_cost = MP_MIN(ticks, 2 * last + PREEMPTED_US * schedule->us / 4);
    if (began >= schedule->due)
        schedule->due =
            ended + MP_MAX(gap_us() * schedule->us, MP_MIN(cost, last) * REGULAR_ONE_PART_IN);
    else
        schedule->extra_paid_at = MP_MAX(schedule->extra_paid_at, began) + cost * EXTRA_ONE_PART_IN;
    return cost;
}

uint64_t mp_due_beside_log(const struct mp_schedule *schedule, uint64_t since)
{
    return schedule->due + mp_excess(schedule->due, since) / PART_OF_AGE;
}

uint64_t mp_next_look_beside_log(const struct mp_schedule *schedule, uint64_t since, uint64_t now)
{
    return MP_MIN(mp_due_beside_log(schedule, since), now + LOOK_AT_LOG_US * schedule->us);
}

uint64_t mp_next_look(const struct mp_schedule *schedule, uint64_t now)
{
    return now < schedule->resting_until ? schedule->due : 0;
}
