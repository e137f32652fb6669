/*
 * Updates of words that all threads share. Following a block takes some twenty, so they go without
 * the lock prefix until there is a second thread, as those of glibc's own malloc do.
 */
#pragma once

#include "arch_local.h"
#include "base/compiler.h"

/* glibc's flag, which the only thread clears before it starts another; or else a 0. */
extern MP_HIDDEN const char *mp_is_alone;

MP_INLINE void mp_shared_add(uint64_t *word, uint64_t amount)
{
    if (mp_load(mp_is_alone))
        mp_local_add(word, amount);
    else
        mp_fetch_add(word, amount);
}

#define mp_shared_compare_exchange(place, expected, value)                    \
    (mp_load(mp_is_alone) ? mp_local_compare_exchange(place, expected, value) \
                          : mp_compare_exchange(place, expected, value))
