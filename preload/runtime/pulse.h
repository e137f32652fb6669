/*
 * A word of memory that the kernel changes at each of its ticks: the sequence count of the data
 * behind the vDSO's clocks. Two loads of it tell whether a call may have been long, for a tenth of
 * what a reading of the clock costs.
 */
#pragma once

#include "base/compiler.h"

#include <stdint.h>

/* Until one is found, a word that never changes. */
extern MP_HIDDEN const uint32_t *mp_pulse;

MP_INLINE uint64_t mp_read_pulse(void)
{
    return mp_load(mp_load(&mp_pulse));
}

/* Once an image, with signals blocked. Returns the length of a tick, or 0 if there is no pulse. */
uint32_t mp_find_pulse(void);
