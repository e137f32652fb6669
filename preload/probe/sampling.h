/*
 * Choosing the calls to time. The gaps between them are random, so that no period in the program
 * can fall in step. While a timed call is open, the calls directly inside it are clocked as well,
 * to get its self time, but they enter their own histograms only if chosen.
 */
#pragma once

#include "runtime/context.h"

/* Before any thread of an image registers. The rate aside, may the inline path serve its calls? */
void mp_allow_inline_path(bool allowed);

/* For a new thread, with signals blocked. Its state may have been another's. */
void mp_sampling_begin(struct mp_thread *thread, uint64_t seed);

MP_COLD void mp_take_up_changes(struct mp_thread *thread);

/* `ctl` sends each thread's next call down the general path, which starts with this. */
static inline void mp_notice_changes(struct mp_thread *thread)
{
    if (mp_unlikely(thread->changes != mp_load(&mp_state->changes)))
        mp_take_up_changes(thread);
}

/* Notes which of the calls that the thread has passed over belong to its present rate. */
void mp_book_skipped(struct mp_thread *thread);

/* Uniform from 0 to 2(N-1): on average N-1 calls are passed over for each that is timed. */
static inline int64_t mp_sampling_gap(struct mp_thread *thread)
{
    thread->random = thread->random * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (int64_t)((thread->random >> 32) * (2 * (uint64_t)thread->sample - 1) >> 32);
}

static inline bool mp_sampling_chooses(struct mp_thread *thread)
{
    if (thread->sample == 1)
        return true;
    int64_t *left = thread->banked > 0 ? &thread->banked : &thread->credit;
    bool chosen = *left <= 0;
    *left = chosen ? mp_sampling_gap(thread) : *left - 1;
    return chosen;
}

static inline bool mp_needs_children_clocked(const struct mp_frame *frame)
{
    return frame->depth && !(frame->flags & MP_FRAME_SKIPPED);
}

/* After the top frame has changed: opens or closes the inline path for skipped calls. */
static inline void mp_sampling_follow(struct mp_thread *thread)
{
    if (thread->sample == 1)
        return;
    int64_t left = thread->credit + thread->banked;
    bool closed = mp_needs_children_clocked(mp_at(thread->top));
    thread->banked = closed ? left : 0;
    thread->credit = closed ? 0 : left;
}
