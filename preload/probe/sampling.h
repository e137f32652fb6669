/*
 * Choosing the calls to time. Each is chosen with the same chance, whatever came before, so no
 * period in the program can fall in step, and a rate may change at any call without a bias.
 */
#pragma once

#include "probe/cells.h"

/* Before any thread of an image registers. The rate aside, may the inline path serve its calls? */
void mp_allow_inline_path(bool allowed);

/* For a new thread, with signals blocked. Its state may have been another's. */
void mp_sampling_begin(struct mp_thread *thread, uint64_t seed);

/* For the calibration, whose calls must take the paths that the thread's own do. */
void mp_sampling_imitate(struct mp_thread *stand_in, const struct mp_thread *thread);

/* The rate of the calibration's calls, which is 1 unless it is pricing those that are passed over.
 */
void mp_set_calibration_rate(struct mp_thread *stand_in, uint32_t rate);

MP_COLD void mp_take_up_changes(struct mp_thread *thread);

/* `ctl` sends each thread's next call down the general path, which starts with this. */
static inline void mp_notice_changes(struct mp_thread *thread)
{
    if (mp_unlikely(thread->changes != mp_load(&mp_state->changes)))
        mp_take_up_changes(thread);
}

/* The setting for a function: a rate, or MP_SAMPLE_AUTO. */
uint32_t mp_wanted_rate(uint32_t probe);

/* The sibling for a call that is not left to sampling. NULL if there is no room. */
struct mp_cell *mp_cell_for_unsampled(struct mp_thread *thread, struct mp_cell *cell);

/* Notes that the calls which a wrapper has passed over so far belong to its present rate. */
void mp_book_skipped(struct mp_thread *thread, uint32_t probe);

struct mp_choice {
    struct mp_cell *cell; /* the sibling for the call's rate; NULL if there is no room */
    struct mp_pace *pace;
    bool timed;       /* if not, it has been counted */
    bool clocked;     /* it needs the clock either way */
    bool may_be_long; /* as the one before it was, or it is the first */
};

/* For a call of that cell, which has rate 1. A wrapper's calls are counted by their thread. */
struct mp_choice mp_choose(struct mp_thread *thread, struct mp_cell *cell, bool by_wrapper);

/* A function whose calls are long can afford exact starts, and needs them near a stall's length. */
enum { MP_WATCHED_AFTER_LONG_CALL = 64 };

/* Has the pace's next calls clocked. `cell` is any of its cells. */
void mp_watch(struct mp_thread *thread, struct mp_pace *pace, const struct mp_cell *cell,
              uint32_t calls);

/* Under `auto`: lowers rates whose calls have grown too rare to end their gaps. */
void mp_review_paces(struct mp_thread *thread);
