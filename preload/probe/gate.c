#include "probe/gate.h"

#include "probe/budget.h"
#include "probe/overhead.h"
#include "probe/passing.h"
#include "probe/sampling.h"
#include "runtime/clock.h"

enum {
    /* Clocking calls that are this far apart costs next to nothing, and gives their exact starts.
     */
    LULL_US = 20,
    WARY_CALLS = 4,
    LULLS_OF_SPARSE = 3,
    /* The pulse is not trusted once it has stood still for so many ticks. */
    MOST_TICKS_LATE = 2,
};

MP_SET_AT_FORK static uint32_t tick_us;

void mp_prepare_gates(void)
{
    MP_SET_AT_FORK static uint64_t prepared_stamp;
    if (prepared_stamp == mp_image.stamp)
        return;
    prepared_stamp = mp_image.stamp;
    uint32_t tick_ns = mp_find_pulse();
    tick_us = tick_ns / 1000;
    mp_state->kernel_tick_ns = MP_MAX(tick_ns, 1U);
    if (!tick_ns)
        mp_note("clock", "sampling saves little here: the kernel's tick cannot be followed, so "
                         "calls that are passed over read the clock too, to see stalls");
}

void mp_be_wary(struct mp_thread *thread)
{
    mp_close_gate();
    if (!thread->sampling.wary)
        thread->sampling.lulls = 0;
    thread->sampling.wary = WARY_CALLS;
}

void mp_gate_begin(struct mp_thread *thread)
{
    mp_be_wary(thread);
    thread->read_at = mp_now();
    thread->sampling.lulls = 0;
    if (thread->sampled_cells)
        return;
    /* No cell in this one is ever passed over, but it is safe to look in. */
    thread->sampled_cells = mp_ref_of(thread->cache) / sizeof(mp_ref);
}

static void follow_lulls(struct mp_sampling_of_thread *sampling, uint64_t ticks, bool unchosen)
{
    bool is_lull = ticks > mp_rough_ticks_of_us(LULL_US);
    /* Between timed calls, it may only be the gap. */
    if (is_lull && (unchosen || sampling->wary)) {
        sampling->lulls = sampling->wary ? sampling->lulls + 1 : 0;
        sampling->wary = WARY_CALLS;
    } else if (sampling->wary) {
        sampling->wary--;
    }
}

void mp_renew_gate(struct mp_thread *thread, bool unchosen)
{
    struct mp_sampling_of_thread *sampling = &thread->sampling;
    /* Read first: a signal handler may fork. */
    uint64_t stamp = mp_self.stamp;
    mp_close_gate();
    mp_adopt_frames(thread, mp_at(thread->top));
    /* In this order, so that a thread which loses the processor in between finds the gate closed.
     */
    uint64_t pulse = mp_read_pulse(), now = mp_now();
    uint64_t ticks = mp_excess(now, thread->read_at);
    mp_store(&thread->read_at, now);
    follow_lulls(sampling, ticks, unchosen);
    mp_earn(&sampling->budget, ticks);
    if (pulse != thread->pulse) {
        thread->pulse = pulse;
        sampling->pulse_seen_at = now;
        mp_review_paces(thread);
    }
    bool is_beating =
        now - sampling->pulse_seen_at < mp_rough_ticks_of_us((uint64_t)MOST_TICKS_LATE * tick_us);
    mp_compiler_barrier();
    if (is_beating && !sampling->wary && thread->changes == mp_load(&mp_state->changes))
        mp_self.gate = pulse + stamp;
}

bool mp_calls_are_sparse(const struct mp_thread *thread)
{
    return thread->sampling.wary && thread->sampling.lulls >= LULLS_OF_SPARSE;
}

bool mp_is_stall(uint64_t ticks)
{
    return ticks >= mp_stall_ticks(mp_state);
}
