/*
 * Updates of words that one thread owns but its signal handlers may update too. No instruction of
 * the base architecture adds to memory, so these are exclusive pairs, which a signal makes retry.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t mp_local_fetch_add(uint64_t *word, uint64_t amount)
{
    return __atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
}

static inline void mp_local_add(uint64_t *word, uint64_t amount)
{
    mp_local_fetch_add(word, amount);
}

/* Returns whether the count wrapped to zero. */
static inline bool mp_local_increment32(uint32_t *count)
{
    return !__atomic_add_fetch(count, 1, __ATOMIC_RELAXED);
}

/* Other threads see earlier stores before later ones. A release fence would wait for loads too. */
static inline void mp_order_stores(void)
{
    __asm__ volatile("dmb ishst" ::: "memory");
}

#define mp_local_compare_exchange(place, expected, value) \
    __atomic_compare_exchange_n(place, expected, value, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
