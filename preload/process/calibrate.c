#include "process/calibrate.h"

#include "base/sys.h"
#include "base/text.h"
#include "features/events/events.h"
#include "probe/gate.h"
#include "probe/probe.h"
#include "probe/sampling.h"
#include "probe/stacks.h"
#include "probe/threads.h"
#include "process/empty_calls.h"
#include "runtime/registry.h"
#include "runtime/sandbox.h"
#include "runtime/storage.h"

enum {
    CALLS_WITH_EVENTS = 32,
    LONGEST_WAIT_NS = 100 * 1000 * 1000,
    /* A round takes two system calls, so they die away. */
    ROUNDS_PER_AGE = 16,
    SHORTEST_GAP_NS = 250 * 1000,
    /* How much measuring earns a round: the first, and a later one for each tick that it takes. */
    FIRST_ROUND_AFTER_NS = 200 * 1000,
    MEASURING_PER_ROUND = 100,
    ROUNDS_AVERAGED = 6,
    /* With deep sites, each round adds cells for the place where it runs. */
    MOST_DEEP_ROUNDS = 4,
};

MP_SET_AT_FORK static struct {
    uint32_t is_taken;
    uint32_t rounds, changes; /* how many the costs are the mean of, and under which settings */
    uint64_t took, due;
} calibration;

static void forget_calls(struct mp_thread *thread)
{
    thread->trace.drained = thread->ring_base = thread->ring_head;
}

/* Events that take turns on the counters need some milliseconds each. */
static void count_events(struct mp_thread *thread, bool through_stub)
{
    uint64_t deadline = mp_monotonic_ns() + LONGEST_WAIT_NS;
    const struct mp_cell *cell;
    do {
        for (int i = 0; i < CALLS_WITH_EVENTS; i++)
            mp_make_empty_call(through_stub);
        forget_calls(thread);
        cell = mp_at(thread->ring[(thread->ring_head - 1) % MP_RING_SLOTS].cell);
    } while (!mp_events_calibrate(cell, through_stub) && mp_monotonic_ns() < deadline);
}

void mp_calibrate(void)
{
    struct mp_thread *thread = mp_register_thread();
    if (!thread)
        return;
    mp_store(&calibration.is_taken, 1);
    if (mp_events.count) {
        count_events(thread, false);
        count_events(thread, true);
    }
    struct mp_cost costs[MP_COST_KINDS];
    mp_price_roughly(costs);
    mp_copy(mp_state->costs, costs, sizeof costs);
    forget_calls(thread);
    thread->books_at_reset = thread->books;
    thread->overhead_at_reset = thread->overhead;
    calibration.rounds = 0;
    calibration.due = 0;
    mp_store_release(&calibration.is_taken, 0);
}

void mp_inherit_calibration(const struct mp_state *parent)
{
    mp_copy(mp_state->costs, parent->costs, sizeof parent->costs);
}

static void forget(void)
{
    calibration.is_taken = 0;
}

/* The state has the rounds of its earlier processes, so each need not pay for a first one. */
static void take_over(void)
{
    if (!mp_state->stand_in)
        return;
    calibration.changes = mp_state->changes;
    calibration.rounds = MP_MAX(calibration.rounds, 1U);
    calibration.took = mp_ticks_of_ns(SHORTEST_GAP_NS);
}

static uint32_t blend(uint32_t mean, uint32_t value)
{
    uint64_t rounds = MP_MIN(calibration.rounds + 1, (uint32_t)ROUNDS_AVERAGED);
    /* A round that was interrupted throughout says little. */
    uint64_t bounded =
        calibration.rounds && mean ? MP_MIN(value, UINT64_C(2) * mean + MP_PARTS_PER_TICK) : value;
    return (mean * (rounds - 1) + bounded) / rounds;
}

static void prepare(struct mp_thread *stand_in, const struct mp_thread *thread)
{
    stand_in->tid = thread->tid;
    stand_in->root.slot = stand_in->timer_due = UINT64_MAX;
    stand_in->top = mp_ref_of(&stand_in->root);
    mp_copy(stand_in->stack_bounds, thread->stack_bounds, sizeof thread->stack_bounds);
    mp_sampling_imitate(stand_in, thread);
    /* `ctl` does not know of them. */
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_cell, cell, stand_in->cells)
        if (cell->epoch != mp_load(&mp_state->epoch))
            cell->match = 0;
}

/* With signals blocked: a handler's calls would go to the stand-in too. */
static void run_round(struct mp_thread *thread)
{
    struct mp_thread *stand_in = mp_ensure(&mp_state->stand_in, sizeof *stand_in, NULL);
    if (!stand_in)
        return;
    struct mp_cost costs[MP_COST_KINDS];
    mp_copy(costs, mp_state->costs, sizeof costs);
    prepare(stand_in, thread);
    mp_self.thread = stand_in;
    mp_price_each_kind(costs);
    mp_self.thread = thread;
    mp_close_gate();
    if (mp_load(&mp_state->paused) || !mp_thread_is_registered())
        return;
    for (size_t kind = 0; kind < MP_COST_KINDS; kind++) {
        struct mp_cost *mean = &mp_state->costs[kind];
        mp_store(&mean->inside, blend(mean->inside, costs[kind].inside));
        mp_store(&mean->whole, blend(mean->whole, costs[kind].whole));
    }
    calibration.rounds++;
}

static bool has_earned_round(const struct mp_thread *thread, uint64_t measuring)
{
    uint64_t needed = calibration.rounds ? calibration.took * MEASURING_PER_ROUND
                                         : mp_ticks_of_ns(FIRST_ROUND_AFTER_NS);
    return measuring - thread->calibrated_at >= needed &&
           (mp_state->depth == 1 || calibration.rounds < MOST_DEEP_ROUNDS);
}

static uint64_t timer(struct mp_thread *thread, struct mp_frame *frame, uint64_t now)
{
    /* A stand-in has no counters. */
    if (mp_meter || mp_is_sandboxed())
        return UINT64_MAX;
    uint64_t gap =
        MP_MAX((now - mp_state->start_tick) / ROUNDS_PER_AGE, mp_ticks_of_ns(SHORTEST_GAP_NS));
    uint64_t measuring = mp_ticks_of_parts(thread->books.probes);
    if (calibration.changes != thread->changes) {
        calibration.changes = thread->changes;
        calibration.rounds = calibration.due = 0;
    }
    if (now < mp_load(&calibration.due) || !has_earned_round(thread, measuring))
        return now + gap;
    /* Not at the expense of those who wait for a lock. */
    if (thread->locks.held_count || mp_role_of_frame(frame) == MP_ROLE_UNLOCK)
        return now + gap / ROUNDS_PER_AGE;
    uint64_t signals = mp_sys_block_signals();
    if (mp_thread_is_registered() && thread == mp_self.thread && !mp_is_short_of_stack() &&
        !mp_exchange(&calibration.is_taken, 1)) {
        run_round(thread);
        calibration.took = MP_MIN(mp_now() - now, mp_ticks_of_ns(SHORTEST_GAP_NS));
        mp_store(&calibration.due, now + gap);
        thread->calibrated_at = measuring;
        mp_store_release(&calibration.is_taken, 0);
        mp_discount_since(thread, now);
    }
    mp_sys_restore_signals(signals);
    return now + gap;
}

const struct mp_feature mp_calibration_feature = {
    .forget = forget, .take_over = take_over, .timer = timer};
