#include "process/empty_calls.h"

#include "bind/stubs.h"
#include "probe/probe.h"
#include "probe/sampling.h"
#include "runtime/next.h"
#include "wrap/dummies.h"

#include <pthread.h>

#define OPAQUE static __attribute__((noinline))

/* A batch's mean sees through a counter that moves in steps; their median, through interrupts. */
enum { CALLS = 24, BATCHES = 3, BATCHES_AT_START = 7, MIXED_RATE = 16, STEPS_OF_WORK = 6 };

OPAQUE void *allocate_nothing(size_t size)
{
    __asm__ volatile("" : "+r"(size));
    return (void *)size;
}

OPAQUE int lock_nothing(void *lock)
{
    __asm__ volatile("" : "+r"(lock));
    return 0;
}

/* Each of these must make a call, and no jump. */
#define CALL(expression) \
    expression;          \
    mp_compiler_barrier()

OPAQUE void call_unmeasured(void)
{
    CALL(allocate_nothing(1));
}

OPAQUE void call_wrapper(void)
{
    CALL(mp_dummy_malloc(1, allocate_nothing));
}

OPAQUE void *forward_unmeasured(size_t size)
{
    CALL(void *block = allocate_nothing(size));
    return block;
}

OPAQUE void *forward(size_t size)
{
    CALL(void *block = mp_dummy_malloc(size, allocate_nothing));
    return block;
}

OPAQUE void call_operator_alone(void)
{
    CALL(mp_dummy__Znwm(1, forward_unmeasured));
}

OPAQUE void call_operator(void)
{
    CALL(mp_dummy__Znwm(1, forward));
}

OPAQUE void *leave_inline_path(size_t size)
{
    if (mp_thread_is_registered())
        ((struct mp_frame *)mp_at(mp_self.thread->top))->flags |= MP_FRAME_GENERAL;
    return (void *)size;
}

OPAQUE void call_ending_generally(void)
{
    CALL(mp_dummy_malloc(1, leave_inline_path));
}

OPAQUE void lock_and_unlock(void)
{
    static pthread_mutex_t unused;
    mp_dummy_lock(&unused, lock_nothing);
    CALL(mp_dummy_unlock(&unused, lock_nothing));
}

OPAQUE void call_through_stub(void)
{
    CALL(((void (*)(void))(mp_slot_thunks + (size_t)MP_SLOT_THUNKS * MP_SLOT_THUNK_SIZE))());
}

static void prepare_stub(void)
{
    struct mp_detour *spare = &mp_slot_detours[MP_SLOT_THUNKS];
    *spare = (struct mp_detour){.self = (uintptr_t)spare,
                                .resume = (uintptr_t)mp_bare_return,
                                .probe = MP_PROBE_CALIBRATION};
}

void mp_make_empty_call(bool through_stub)
{
    if (through_stub)
        prepare_stub();
    (through_stub ? call_through_stub : call_wrapper)();
}

/* Of all that the thread has held at the top of its list. */
static uint64_t held_ticks(const struct mp_thread *thread)
{
    const struct mp_held *held = &thread->locks.held[thread->locks.held_count % MP_HELD_SLOTS];
    const struct mp_cell *cell = mp_at(held->cell);
    return held->cell && cell->hold ? ((const struct mp_histogram *)mp_at(cell->hold))->sum : 0;
}

/* In parts, per call. */
struct reading {
    uint32_t inside, whole, held;
};

static uint32_t per_call(uint64_t ticks)
{
    return MP_MIN(ticks * MP_PARTS_PER_TICK / CALLS, (uint64_t)UINT32_MAX);
}

/*
 * A processor runs part of a probe alongside the program: next to none in a loop of calls, and half
 * beside a long chain of arithmetic. A short chain gives a cost between the two.
 */
static void call_amid_work(void (*call)(void), int calls)
{
    uint64_t value = 1;
    for (int i = 0; i < calls; i++) {
        call();
#pragma GCC unroll 8
        for (int step = 0; step < STEPS_OF_WORK; step++) {
            value = value * value + 1;
            __asm__ volatile("" : "+r"(value));
        }
    }
}

static void call_back_to_back(void (*call)(void), int calls)
{
    for (int i = 0; i < calls; i++)
        call();
}

typedef void loop_of_calls(void (*call)(void), int calls);

/* Inside a call, so that overhead is discounted as it would be from the program's. */
OPAQUE struct reading time_batch(struct mp_thread *thread, loop_of_calls *loop, void (*call)(void))
{
    struct mp_call around = {mp_detail(MP_PROBE_CALIBRATION, 0), MP_CALLER(), MP_SLOT(), 0};
    struct mp_frame *frame = mp_enter(around, MP_ENTER_ALWAYS_TIMED);
    uint64_t accounted = thread->books.accounted, overhead = thread->overhead;
    uint64_t held = held_ticks(thread), start = mp_now_ordered();
    loop(call, CALLS);
    uint64_t elapsed = mp_now_ordered() - start;
    if (frame && frame->flags & MP_FRAME_OVERHEAD)
        overhead = frame->overhead;
    else
        overhead = thread->overhead - overhead;
    struct reading reading = {per_call(thread->books.accounted - accounted),
                              per_call(mp_excess(elapsed, overhead)),
                              per_call(mp_excess(held_ticks(thread), held))};
    mp_leave(frame, around.slot, 0);
    return reading;
}

static struct reading time_loop(loop_of_calls *loop, void (*call)(void), int batches)
{
    struct reading sorted[BATCHES_AT_START];
    time_batch(mp_self.thread, loop, call);
    for (int count = 0; count < batches; count++) {
        struct reading reading = time_batch(mp_self.thread, loop, call);
        int at = count;
        for (; at && sorted[at - 1].whole > reading.whole; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = reading;
    }
    return sorted[batches / 2];
}

static struct reading time_calls(void (*call)(void), int batches)
{
    return time_loop(call_amid_work, call, batches);
}

static struct mp_cost added(struct reading reading, struct reading before)
{
    return (struct mp_cost){mp_excess(reading.inside, before.inside),
                            mp_excess(reading.whole, before.whole)};
}

static struct mp_cost percent_of(struct mp_cost cost, uint64_t inside, uint64_t whole)
{
    return (struct mp_cost){cost.inside * inside / 100, cost.whole * whole / 100};
}

void mp_price_roughly(struct mp_cost costs[MP_COST_KINDS])
{
    struct reading bare = time_calls(call_unmeasured, 1);
    struct mp_cost cost = added(time_calls(call_wrapper, BATCHES_AT_START), bare);
    costs[MP_COST_WRAPPER] = cost;
    costs[MP_COST_LOCK] = percent_of(cost, 105, 115);
    costs[MP_COST_NAMED] = percent_of(cost, 125, 125);
    costs[MP_COST_JOINED] = percent_of(cost, 20, 30);
    costs[MP_COST_GENERAL] = percent_of(cost, 0, mp_load(&mp_image.inline_stamp) ? 25 : 0);
    costs[MP_COST_PASSED] = (struct mp_cost){0, cost.inside / 6};
    costs[MP_COST_PASSED_NAMED] = (struct mp_cost){0, cost.inside / 3};
    costs[MP_COST_HOLD] = (struct mp_cost){mp_excess(cost.whole, cost.inside), 0};
}

struct tally {
    uint64_t calls, ticks;
};

static struct tally tally_mixed(const struct mp_thread *thread)
{
    struct tally tally = {0};
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_cell, cell, thread->cells) {
        if (cell->sample == MIXED_RATE) {
            tally.calls += cell->count;
            tally.ticks += cell->time.sum;
        }
    }
    return tally;
}

/* What a timed call reads as among calls that are passed over, where its branches are a surprise.
 */
static uint32_t inside_when_mixed(void (*call)(void), uint32_t otherwise)
{
    struct tally before = tally_mixed(mp_self.thread);
    call_amid_work(call, MIXED_RATE * CALLS * 2);
    struct tally after = tally_mixed(mp_self.thread);
    if (after.calls <= before.calls)
        return otherwise;
    return (after.ticks - before.ticks) * MP_PARTS_PER_TICK / (after.calls - before.calls);
}

static void set_inside(struct mp_cost *cost, uint32_t inside)
{
    cost->whole = mp_excess(cost->whole, cost->inside) + inside;
    cost->inside = inside;
}

/* Passing over waits for nothing, so any chain of work would hide it as real programs do not. */
static void price_sampling(struct mp_cost costs[MP_COST_KINDS], bool has_named)
{
    struct reading bare = time_loop(call_back_to_back, call_unmeasured, BATCHES);
    mp_set_calibration_rate(mp_self.thread, MP_MAX_SAMPLE);
    costs[MP_COST_PASSED].whole =
        added(time_loop(call_back_to_back, call_wrapper, BATCHES), bare).whole;
    if (has_named)
        costs[MP_COST_PASSED_NAMED].whole =
            added(time_loop(call_back_to_back, call_through_stub, BATCHES), bare).whole;
    mp_set_calibration_rate(mp_self.thread, MIXED_RATE);
    uint32_t inside = inside_when_mixed(call_wrapper, costs[MP_COST_WRAPPER].inside);
    set_inside(&costs[MP_COST_WRAPPER], inside);
    set_inside(&costs[MP_COST_LOCK], inside);
    if (has_named)
        set_inside(&costs[MP_COST_NAMED],
                   inside_when_mixed(call_through_stub, costs[MP_COST_NAMED].inside));
    mp_set_calibration_rate(mp_self.thread, 1);
}

void mp_price_each_kind(struct mp_cost costs[MP_COST_KINDS])
{
    struct reading bare = time_calls(call_unmeasured, BATCHES);
    struct reading wrapper = time_calls(call_wrapper, BATCHES);
    costs[MP_COST_WRAPPER] = added(wrapper, bare);
    costs[MP_COST_GENERAL] = (struct mp_cost){0};
    if (mp_load(&mp_image.inline_stamp))
        costs[MP_COST_GENERAL].whole =
            added(time_calls(call_ending_generally, BATCHES), wrapper).whole;
    if (!mp_is_off(MP_PROBE_pthread_mutex_unlock) || !mp_is_off(MP_PROBE_pthread_rwlock_unlock)) {
        struct reading pair = time_calls(lock_and_unlock, BATCHES);
        costs[MP_COST_LOCK] = percent_of(added(pair, bare), 50, 50);
        costs[MP_COST_HOLD].inside = pair.held;
    }
    if (mp_load(&mp_next[MP_PROBE__Znwm])) {
        struct reading alone = time_calls(call_operator_alone, BATCHES);
        costs[MP_COST_JOINED] = added(time_calls(call_operator, BATCHES), alone);
    }
    bool has_named = mp_state->function_count > MP_PROBE_CALIBRATION + 1;
    if (has_named) {
        prepare_stub();
        costs[MP_COST_NAMED] = added(time_calls(call_through_stub, BATCHES), bare);
    }
    if (mp_self.thread->sampling.is_on)
        price_sampling(costs, has_named);
}
