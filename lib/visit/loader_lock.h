/* The lock that glibc holds through the whole of a dlopen() or dlclose(). */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#define MP_LOADER_STATE_SYMBOL "_rtld_global"

static inline bool mp_is_recursive_mutex(const pthread_mutex_t *mutex)
{
    return mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE_NP && !mutex->__data.__list.__prev &&
           !mutex->__data.__list.__next;
}

/*
 * Its offset in the loader's state, or -1. That layout is private, but in every release this is
 * the first recursive mutex that has another right behind it.
 */
static inline long mp_loader_lock_offset(const void *state, size_t size)
{
    for (size_t at = 0; at + 2 * sizeof(pthread_mutex_t) <= size; at += sizeof(void *)) {
        const pthread_mutex_t *pair = (const void *)((const char *)state + at);
        if (mp_is_recursive_mutex(&pair[0]) && mp_is_recursive_mutex(&pair[1]))
            return (long)at;
    }
    return -1;
}
