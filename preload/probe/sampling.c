#include "probe/sampling.h"

#include "arch_local.h"
#include "probe/budget.h"
#include "probe/gate.h"
#include "probe/overhead.h"
#include "probe/random.h"
#include "runtime/clock.h"

enum {
    CELLS_PER_REVIEW = 32,
    /* At any rate, one call in so many is clocked, so that a stall finds a recent reading. */
    LONGEST_STRIDE = 1024,
};

MP_SET_AT_FORK static bool inline_path_allowed;
static uint32_t calibration_rate = 1;

void mp_allow_inline_path(bool allowed)
{
    inline_path_allowed = allowed;
}

uint32_t mp_wanted_rate(uint32_t probe)
{
    return probe == MP_PROBE_CALIBRATION ? calibration_rate
                                         : mp_sample_of(mp_state, mp_function_of(probe));
}

struct mp_cell *mp_cell_for_unsampled(struct mp_thread *thread, struct mp_cell *cell)
{
    uint32_t wanted = thread->sampling.is_on ? mp_wanted_rate(mp_detail_probe(cell->detail)) : 1;
    return wanted == 1 || wanted == MP_SAMPLE_AUTO ? cell : mp_cell_at_rate(thread, cell, wanted);
}

/* Geometric, with a mean of rate - 1. The scale is the series of -1 / ln(1 - 1/rate), times 2^8. */
static int64_t draw_gap(struct mp_thread *thread, uint64_t rate)
{
    uint64_t scale = 256 * rate - 128 - (rate < 22 ? 22 / (uint32_t)rate : 0);
    return rate > 1 ? (int64_t)((mp_random_exponential(thread) >> 16) * scale >> 24) : 0;
}

static void discard(struct mp_gap *gap)
{
    mp_store(&gap->until, gap->skipped - 1);
}

/* Returns whether the call is timed. If the gap is left undrawn, the next call comes here too. */
static bool step(struct mp_thread *thread, struct mp_gap *gap, uint32_t rate, bool draws_ahead)
{
    int64_t left = (int64_t)(gap->until - gap->skipped);
    if (left < 0 || rate == 1)
        left = draw_gap(thread, rate);
    if (left)
        mp_local_add(&gap->skipped, 1);
    if (draws_ahead && rate > 1)
        mp_store(&gap->until, gap->skipped + (left ? left - 1 : draw_gap(thread, rate)));
    else
        discard(gap);
    return !left;
}

void mp_book_skipped(struct mp_thread *thread, uint32_t probe)
{
    struct mp_sampling_of_thread *sampling = &thread->sampling;
    uint64_t skipped = sampling->gaps[probe].skipped;
    uint64_t before = mp_exchange(&sampling->booked[probe], skipped);
    uint64_t calls = MP_MIN(mp_excess(skipped, before), mp_skipped_since_reset(thread, probe));
    struct mp_cell *cell =
        calls ? mp_cell_of_skipped(thread, probe, sampling->paces[probe].rate) : NULL;
    if (cell)
        mp_local_add(&cell->gap.skipped, calls);
}

/* `cell` is NULL for a wrapper's pace. */
static void discard_gaps(struct mp_thread *thread, const struct mp_pace *pace,
                         const struct mp_cell *cell)
{
    if (!cell) {
        discard(&thread->sampling.gaps[pace - thread->sampling.paces]);
        return;
    }
    for (mp_ref ref = cell->first_sibling; ref;) {
        struct mp_cell *sibling = mp_at(ref);
        discard(&sibling->gap);
        ref = sibling->next_sibling;
    }
}

static void set_rate(struct mp_thread *thread, struct mp_pace *pace, const struct mp_cell *cell,
                     uint32_t rate)
{
    if (rate == pace->rate)
        return;
    discard_gaps(thread, pace, cell);
    if (!cell && mp_has_wrapper(pace - thread->sampling.paces))
        mp_book_skipped(thread, pace - thread->sampling.paces);
    mp_store_release(&pace->rate, rate);
}

struct mp_choice mp_choose(struct mp_thread *thread, struct mp_cell *cell, bool by_wrapper)
{
    uint32_t probe = mp_detail_probe(cell->detail), wanted = mp_wanted_rate(probe);
    struct mp_pace *pace = by_wrapper ? &thread->sampling.paces[probe] : &cell->pace;
    const struct mp_cell *owner = by_wrapper ? NULL : cell;
    bool is_auto = wanted == MP_SAMPLE_AUTO;
    uint32_t rate = wanted;
    if (is_auto)
        rate = mp_is_auto_rate(pace->rate) && !mp_calls_are_sparse(thread) ? pace->rate : 1;
    set_rate(thread, pace, owner, rate);
    bool follows_long_call = pace->watched == MP_WATCHED_AFTER_LONG_CALL;
    bool clocked = pace->watched || !mp_gate_is_open(mp_read_pulse());
    pace->watched -= pace->watched > 0;
    /* That was settled before the call, so such calls can stand for themselves without a bias. */
    bool is_free = is_auto && clocked && rate > 1;
    struct mp_choice choice = {rate == 1 || is_free ? cell : mp_cell_at_rate(thread, cell, rate),
                               pace, true, clocked,
                               follows_long_call || (rate == 1 && !cell->count)};
    if (!choice.cell || is_free)
        return choice;
    struct mp_gap *gap = by_wrapper ? &thread->sampling.gaps[probe] : &choice.cell->gap;
    uint32_t stride = MP_MIN(rate, (uint32_t)LONGEST_STRIDE);
    choice.timed = step(thread, gap, stride, !pace->watched);
    if (choice.timed && rate > stride && (uint64_t)mp_random_bits(thread) * rate >> 32 >= stride) {
        mp_local_add(&gap->skipped, 1);
        gap->until++;
        choice.timed = false;
        choice.clocked = true;
    }
    if (is_auto && choice.timed)
        set_rate(thread, pace, owner, mp_pay_for_call(&thread->sampling.budget, pace));
    return choice;
}

static bool is_wrappers(const struct mp_thread *thread, const struct mp_pace *pace)
{
    return pace >= thread->sampling.paces && pace < thread->sampling.paces + MP_THREAD_PACES;
}

void mp_watch(struct mp_thread *thread, struct mp_pace *pace, const struct mp_cell *cell,
              uint32_t calls)
{
    pace->watched = MP_MAX(pace->watched, calls);
    discard_gaps(thread, pace, is_wrappers(thread, pace) ? NULL : cell);
}

static void review(struct mp_thread *thread, uint32_t probe, struct mp_pace *pace,
                   const struct mp_cell *cell)
{
    if (pace->rate > 1 && mp_has_lapsed(&thread->sampling.budget, pace) &&
        mp_wanted_rate(probe) == MP_SAMPLE_AUTO)
        set_rate(thread, pace, cell, 1);
}

void mp_review_paces(struct mp_thread *thread)
{
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++)
        review(thread, probe, &thread->sampling.paces[probe], NULL);
    mp_ref ref = thread->sampling.budget.review ? thread->sampling.budget.review : thread->cells;
    for (int i = 0; ref && thread->sampled_count && i < CELLS_PER_REVIEW; i++) {
        struct mp_cell *cell = mp_at(ref);
        review(thread, mp_detail_probe(cell->detail), &cell->pace, cell);
        ref = cell->next;
    }
    thread->sampling.budget.review = ref;
}

static void turn_to_new_rates(struct mp_thread *thread)
{
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++) {
        struct mp_pace *pace = &thread->sampling.paces[probe];
        uint32_t wanted = mp_wanted_rate(probe);
        if (wanted != MP_SAMPLE_AUTO || !mp_is_auto_rate(pace->rate))
            set_rate(thread, pace, NULL, wanted == MP_SAMPLE_AUTO ? 1 : wanted);
    }
    thread->sampling.is_on =
        mp_load(&mp_state->sample) > 1 || mp_load(&mp_state->has_sampled_function);
    if (thread->sampling.is_on)
        mp_prepare_gates();
}

/* Until a change is complete, other threads may have cells of the old rate within reach. */
static void follow_state(struct mp_thread *thread)
{
    do {
        thread->changes = mp_load_acquire(&mp_state->changes);
        turn_to_new_rates(thread);
        bool serves = inline_path_allowed && !thread->sampling.is_on && thread->changes % 2 == 0;
        uint64_t stamp = serves ? mp_image.stamp : 0;
        if (mp_load(&mp_image.inline_stamp) != stamp)
            __atomic_store_n(&mp_image.inline_stamp, stamp, __ATOMIC_SEQ_CST);
    } while (thread->changes != __atomic_load_n(&mp_state->changes, __ATOMIC_SEQ_CST));
}

void mp_sampling_begin(struct mp_thread *thread, uint64_t seed)
{
    thread->sampling.random = seed * UINT64_C(0x9e3779b97f4a7c15);
    mp_gate_begin(thread);
    mp_budget_begin(&thread->sampling.budget);
    follow_state(thread);
}

void mp_take_up_changes(struct mp_thread *thread)
{
    uint64_t began = mp_now();
    struct mp_aside aside;
    mp_step_aside(&aside);
    /* A signal handler may have forked. */
    bool is_own = aside.stamp == mp_image.stamp && thread == mp_self.thread;
    if (is_own) {
        /* A detach clears the stamps under this lock, and must not be undone from here. */
        mp_lock_word(&mp_image.thread_lock);
        follow_state(thread);
        mp_unlock_word(&mp_image.thread_lock);
    }
    mp_step_back(&aside);
    if (is_own)
        mp_discount_since(thread, began);
}

void mp_sampling_imitate(struct mp_thread *stand_in, const struct mp_thread *thread)
{
    stand_in->changes = thread->changes;
    stand_in->sampling.is_on = thread->sampling.is_on;
    stand_in->sampling.random = thread->sampling.random;
    mp_gate_begin(stand_in);
    /* A fork may have come in the middle of a round. */
    calibration_rate = 1;
}

void mp_set_calibration_rate(struct mp_thread *stand_in, uint32_t rate)
{
    calibration_rate = rate;
    discard(&stand_in->sampling.gaps[MP_PROBE_CALIBRATION]);
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_cell, cell, stand_in->cells)
        discard(&cell->gap);
}
