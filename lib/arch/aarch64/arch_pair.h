/* Two words that change as one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `pair` is aligned to 16 bytes. */
static inline bool mp_arch_swap_pair(void *pair, const uint64_t old[2], const uint64_t new[2])
{
    return __sync_bool_compare_and_swap((unsigned __int128 *)pair,
                                        (unsigned __int128)old[1] << 64 | old[0],
                                        (unsigned __int128)new[1] << 64 | new[0]);
}
