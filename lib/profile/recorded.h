/*
 * How long an image has been recording, in one word, so that `ctl` switches it in one store. The
 * lowest bit is set while paused. Above it are the ticks recorded while paused, and otherwise the
 * ticks not recorded: whichever stands still. `age` is the ticks since the image began.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t mp_recorded_word(uint64_t recorded, uint64_t age, bool paused)
{
    return paused ? recorded << 1 | 1 : (age - recorded) << 1;
}

static inline uint64_t mp_recorded_ticks(uint64_t word, uint64_t age)
{
    uint64_t ticks = word >> 1 < age ? word >> 1 : age;
    return word & 1 ? ticks : age - ticks;
}
