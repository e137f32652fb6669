/* How a thread takes up the rates of sampling: at its start, and after `ctl set`. */
#include "probe/sampling.h"

#include "probe/cells.h"
#include "probe/overhead.h"
#include "runtime/clock.h"

static bool inline_path_allowed;

void mp_allow_inline_path(bool allowed)
{
    inline_path_allowed = allowed;
}

void mp_book_skipped(struct mp_thread *thread)
{
    uint32_t epoch = mp_load(&mp_state->epoch);
    uint64_t left[MP_CATALOG_SIZE];
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++)
        left[probe] = thread->skipped[probe] - mp_load(&thread->skipped_at_reset[probe]);
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_cell, cell, thread->cells) {
        uint32_t probe = mp_detail_probe(cell->detail);
        if (cell->key == MP_KEY_OF_SKIPPED && cell->epoch == epoch &&
            cell->sample != thread->sample[probe])
            left[probe] = mp_excess(left[probe], cell->skipped);
    }
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++) {
        struct mp_cell *cell = left[probe] ? mp_cell_of_skipped(thread, probe) : NULL;
        if (cell && cell->epoch == epoch)
            cell->skipped = left[probe];
    }
}

/* As if the thread came upon a gap already under way; else its first calls would be favoured. */
static void draw_first_gap(struct mp_thread *thread, uint32_t probe)
{
    uint64_t sample = thread->sample[probe];
    uint64_t first = mp_random_below(thread, 2 * sample - 1),
             second = mp_random_below(thread, 2 * sample);
    mp_store(&thread->skip_until[probe], thread->skipped[probe] + MP_MIN(first, second));
}

static void turn_to_new_rates(struct mp_thread *thread)
{
    bool is_booked = false;
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++) {
        uint32_t sample = mp_wanted_rate(probe);
        if (sample == thread->sample[probe])
            continue;
        if (!is_booked)
            mp_book_skipped(thread);
        is_booked = true;
        mp_store_release(&thread->sample[probe], sample);
        draw_first_gap(thread, probe);
    }
    /* `ctl` may not have got to them yet. */
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_cell, cell, thread->cells)
        if (cell->sample != mp_thread_rate(thread, mp_detail_probe(cell->detail)))
            mp_store(&cell->match, 0);
    thread->is_sampling =
        mp_load(&mp_state->sample) > 1 || mp_load(&mp_state->has_sampled_function);
    mp_sampling_follow(thread);
}

/* Until a change is complete, other threads may have cells of the old rate within reach. */
static void follow_state(struct mp_thread *thread)
{
    do {
        thread->changes = mp_load_acquire(&mp_state->changes);
        turn_to_new_rates(thread);
        bool serves = inline_path_allowed && !thread->is_sampling && thread->changes % 2 == 0;
        uint64_t stamp = serves ? mp_image.stamp : 0;
        if (mp_load(&mp_image.inline_stamp) != stamp)
            __atomic_store_n(&mp_image.inline_stamp, stamp, __ATOMIC_SEQ_CST);
    } while (thread->changes != __atomic_load_n(&mp_state->changes, __ATOMIC_SEQ_CST));
}

void mp_sampling_begin(struct mp_thread *thread, uint64_t seed)
{
    thread->random = seed * UINT64_C(0x9e3779b97f4a7c15);
    follow_state(thread);
    for (uint32_t probe = 0; thread->is_sampling && probe < MP_CATALOG_SIZE; probe++)
        draw_first_gap(thread, probe);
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
    stand_in->is_sampling = thread->is_sampling;
}
