/*
 * Updates of words that one thread owns but its signal handlers may update too. One instruction
 * cannot be interrupted half way, so they need no lock prefix and no guard.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline void mp_local_add(uint64_t *word, uint64_t amount)
{
    __asm__ volatile("addq %1, %0" : "+m"(*word) : "er"(amount) : "cc");
}

/* Returns whether the count wrapped to zero. */
static inline bool mp_local_increment32(uint32_t *count)
{
    bool wrapped;
    __asm__ volatile("addl $1, %0" : "+m"(*count), "=@ccz"(wrapped));
    return wrapped;
}

static inline uint64_t mp_local_fetch_add(uint64_t *word, uint64_t amount)
{
    __asm__ volatile("xaddq %1, %0" : "+m"(*word), "+r"(amount) : : "cc");
    return amount;
}

/* Other threads see earlier stores before later ones. */
static inline void mp_order_stores(void)
{
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

/* As mp_compare_exchange(), for an unsigned integer of any size. */
#define mp_local_compare_exchange(place, expected, value)                       \
    ({                                                                          \
        bool swapped_;                                                          \
        __asm__ volatile("cmpxchg %3, %1"                                       \
                         : "=@ccz"(swapped_), "+m"(*(place)), "+a"(*(expected)) \
                         : "q"((__typeof__(*(place)))(value))                   \
                         : "memory");                                           \
        swapped_;                                                               \
    })
