/*
 * MONITORPROF_SAMPLE=auto. A thread gives the clock a hundredth of its time, by allowing each pace
 * one timed call in so long. That spacing is the same for all, so rare calls are all timed and
 * dense ones share the rest. A rate depends on earlier calls alone, never on the call that it
 * applies to.
 */
#pragma once

#include "profile/sampling.h"

/* Each rate has cells of its own, so there are few. At the last, the clock costs next to nothing.
 */
enum { MP_RATE_STEP = 4, MP_MOST_AUTO_RATE = 1024 };

static inline bool mp_is_auto_rate(uint32_t rate)
{
    const uint32_t powers_of_four = 0x55555555;
    return rate <= MP_MOST_AUTO_RATE && rate & powers_of_four && !(rate & (rate - 1));
}

void mp_budget_begin(struct mp_budget *budget);

/* `ticks` have gone by since the thread's last reading. */
void mp_earn(struct mp_budget *budget, uint64_t ticks);

/* A timed call took `ticks` from its last reading until the program went on. */
void mp_note_closing(struct mp_budget *budget, uint64_t ticks);

/* For a call that is being timed. Returns the rate for the calls after it. */
uint32_t mp_pay_for_call(struct mp_budget *budget, struct mp_pace *pace);

/* Whether a timed call is long overdue. */
bool mp_has_lapsed(const struct mp_budget *budget, const struct mp_pace *pace);
