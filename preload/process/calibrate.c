#include "process/calibrate.h"

#include "bind/stubs.h"
#include "features/events/events.h"
#include "probe/probe.h"
#include "probe/threads.h"
#include "runtime/registry.h"

/* A batch's mean sees through a counter that moves in steps; the best batch, through interrupts. */
enum { BATCHES = 8, CALLS = 32 };

enum { LONGEST_WAIT_NS = 100 * 1000 * 1000 };

static void do_nothing(void)
{
}

static void (*volatile empty_function)(void) = do_nothing;

static __attribute__((noinline)) void measure_empty_call(void)
{
    struct mp_call call = {mp_detail(MP_PROBE_CALIBRATION, 0), MP_CALLER(), MP_SLOT(), 0};
    void (*function)(void) = empty_function;
    struct mp_frame *frame = mp_enter(call, MP_ENTER_ALWAYS_TIMED);
    function();
    mp_leave(frame, call.slot, 0);
}

static __attribute__((noinline)) void measure_call_through_stub(void)
{
    ((void (*)(void))(mp_slot_thunks + (size_t)MP_SLOT_THUNKS * MP_SLOT_THUNK_SIZE))();
    /* It must be a call, and no jump. */
    mp_compiler_barrier();
}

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
        for (int i = 0; i < CALLS; i++)
            (through_stub ? measure_call_through_stub : measure_empty_call)();
        forget_calls(thread);
        cell = mp_at(thread->ring[(thread->ring_head - 1) % MP_RING_SLOTS].cell);
    } while (!mp_events_calibrate(cell, through_stub) && mp_monotonic_ns() < deadline);
}

void mp_calibrate(void)
{
    struct mp_thread *thread = mp_register_thread();
    if (!thread)
        return;
    uint64_t probe = UINT64_MAX, cost = UINT64_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t accounted = thread->accounted, start = mp_now_ordered();
        for (int i = 0; i < CALLS; i++)
            measure_empty_call();
        uint64_t elapsed = mp_now_ordered() - start;
        cost = MP_MIN(cost, elapsed);
        probe = MP_MIN(probe, thread->accounted - accounted);
    }
    forget_calls(thread);
    if (mp_events.count) {
        struct mp_detour *spare = &mp_slot_detours[MP_SLOT_THUNKS];
        *spare = (struct mp_detour){.self = (uintptr_t)spare,
                                    .resume = (uintptr_t)mp_bare_return,
                                    .probe = MP_PROBE_CALIBRATION};
        count_events(thread, false);
        count_events(thread, true);
    }
    mp_state->probe_ticks = (probe + CALLS / 2) / CALLS;
    mp_state->cost_ticks = (cost + CALLS / 2) / CALLS;
}

void mp_inherit_calibration(const struct mp_state *parent)
{
    mp_state->probe_ticks = parent->probe_ticks;
    mp_state->cost_ticks = parent->cost_ticks;
}
