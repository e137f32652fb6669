/*
 * The clock that times calls: the processor's counter, or CLOCK_MONOTONIC where that is unstable.
 */
#pragma once

#include "arch_clock.h"
#include "base/compiler.h"
#include "runtime/context.h"

extern MP_HIDDEN bool mp_clock_is_monotonic;

uint64_t mp_monotonic_ns(void);

MP_INLINE uint64_t mp_now(void)
{
    return mp_unlikely(mp_clock_is_monotonic) ? mp_monotonic_ns() : mp_arch_ticks();
}

/* For the end of a call. */
MP_INLINE uint64_t mp_now_ordered(void)
{
    return mp_unlikely(mp_clock_is_monotonic) ? mp_monotonic_ns() : mp_arch_ticks_ordered();
}

/* Once a process. Returns why the processor's counter is not used, or NULL if it is. */
const char *mp_clock_choose(bool want_monotonic);

/* Marks tick 0 of a new image. */
void mp_clock_start_image(void);

/* Measures the tick rate again, over all the time since mp_clock_choose(). */
void mp_clock_measure_rate(void);

/* The same, but only each time the process's age has doubled, for the sake of a killed one. */
void mp_clock_refine_rate(uint64_t now);

/* 5% short, and without a division. */
static inline uint64_t mp_rough_ticks_of_us(uint64_t us)
{
    return us * mp_load(&mp_state->hz) >> 20;
}

uint64_t mp_ticks_of_ns(uint64_t ns);
uint64_t mp_ns_of_ticks(uint64_t ticks);
