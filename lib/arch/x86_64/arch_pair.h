/* Two words that change as one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `pair` is aligned to 16 bytes. Compilers would call libatomic for this. */
static inline bool mp_arch_swap_pair(void *pair, const uint64_t old[2], const uint64_t new[2])
{
    uint64_t low = old[0], high = old[1];
    bool swapped;
    __asm__ volatile("lock cmpxchg16b %1"
                     : "=@ccz"(swapped), "+m"(*(uint64_t(*)[2])pair), "+a"(low), "+d"(high)
                     : "b"(new[0]), "c"(new[1])
                     : "memory");
    return swapped;
}
