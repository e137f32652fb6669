/*
 * How long an image has been recording, in one word, so that `ctl` switches it in one store. The
 * lowest bit is set while paused. Above it are the ticks recorded while paused, and otherwise the
 * ticks not recorded: whichever stands still. `age` is the ticks since the image began.
 */
#pragma once

#include "profile/view.h"

#include <stdbool.h>

static inline uint64_t mp_recorded_word(uint64_t recorded, uint64_t age, bool paused)
{
    return paused ? recorded << 1 | 1 : (age - recorded) << 1;
}

static inline uint64_t mp_recorded_ticks(uint64_t word, uint64_t age)
{
    uint64_t ticks = word >> 1 < age ? word >> 1 : age;
    return word & 1 ? ticks : age - ticks;
}

static inline uint64_t mp_age_at(const struct mp_state *state, uint64_t tick)
{
    return tick > state->start_tick ? tick - state->start_tick : 0;
}

/* A clock that stands still while paused, and ignores resets. For a `tick` of about now. */
static inline uint64_t mp_recorded_at(const struct mp_state *state, uint64_t tick)
{
    return mp_recorded_ticks(mp_load(&state->recorded), mp_age_at(state, tick));
}

static inline uint64_t mp_paused_at(const struct mp_state *state, uint64_t tick)
{
    return mp_age_at(state, tick) - mp_recorded_at(state, tick);
}

static inline uint64_t mp_recorded_since_reset(const struct mp_state *state, uint64_t tick)
{
    uint64_t before = mp_load(&state->recorded_at_reset), all = mp_recorded_at(state, tick);
    return all > before ? all - before : 0;
}

/* The same word with nothing recorded, and its switch as it was. */
static inline uint64_t mp_recorded_afresh(uint64_t word)
{
    return word & 1;
}
