/*
 * Choosing the calls to time, for each function at its own rate. The gaps between them are random,
 * so that no period in the program can fall in step. While a timed call is open, the calls directly
 * inside it are clocked as well, to get its self time, but they enter their own histograms only if
 * chosen.
 */
#pragma once

#include "probe/cells.h"

/* Before any thread of an image registers. The rate aside, may the inline path serve its calls? */
void mp_allow_inline_path(bool allowed);

/* For a new thread, with signals blocked. Its state may have been another's. */
void mp_sampling_begin(struct mp_thread *thread, uint64_t seed);

/* For the calibration, whose calls must take the paths that the thread's own do. */
void mp_sampling_imitate(struct mp_thread *stand_in, const struct mp_thread *thread);

MP_COLD void mp_take_up_changes(struct mp_thread *thread);

/* `ctl` sends each thread's next call down the general path, which starts with this. */
static inline void mp_notice_changes(struct mp_thread *thread)
{
    if (mp_unlikely(thread->changes != mp_load(&mp_state->changes)))
        mp_take_up_changes(thread);
}

/* Notes which of the calls that the thread has passed over belong to their present rates. */
void mp_book_skipped(struct mp_thread *thread);

static inline uint64_t mp_random_below(struct mp_thread *thread, uint64_t bound)
{
    thread->random = thread->random * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (thread->random >> 32) * bound >> 32;
}

/* A wrapper's gaps are drawn ahead, evenly from 0 to 2(N-1), so that it need not come here. */
static inline bool mp_sampling_chooses(struct mp_thread *thread, uint32_t probe)
{
    uint64_t sample = mp_thread_rate(thread, probe);
    if (sample == 1)
        return true;
    if (!mp_has_wrapper(probe))
        return !mp_random_below(thread, sample);
    if (thread->skipped[probe] < mp_load(&thread->skip_until[probe]))
        return false;
    mp_store(&thread->skip_until[probe],
             thread->skipped[probe] + mp_random_below(thread, 2 * sample - 1));
    return true;
}

static inline bool mp_needs_children_clocked(const struct mp_frame *frame)
{
    return frame->depth && !(frame->flags & MP_FRAME_SKIPPED);
}

/* After the top frame has changed: opens or closes the inline path for skipped calls. */
static inline void mp_sampling_follow(struct mp_thread *thread)
{
    thread->skip_mask =
        -(uint64_t)(thread->is_sampling && !mp_needs_children_clocked(mp_at(thread->top)));
}
