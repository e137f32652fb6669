/* Tells the run-time library of a sanitizer by its dynamic symbols, in memory or in a file. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

struct mp_sanitizer {
    const char *name;
    const char *symbol; /* a runtime is the table's first whose symbol it defines */
    const char *gcc_library, *clang_library;
    bool follows_locks;
};

/*
 * A runtime that gcc links into a program exports only what it intercepts, so most go by that.
 * UndefinedBehaviorSanitizer is no obstacle, and is not listed.
 */
static const struct mp_sanitizer mp_sanitizers[] = {
    {"HWAddressSanitizer", "__hwasan_init", "libhwasan.so", "libclang_rt.hwasan", false},
    {"MemorySanitizer", "__msan_init", NULL, NULL, false},
    {"ThreadSanitizer", "pthread_barrier_wait", "libtsan.so", "libclang_rt.tsan", true},
    {"AddressSanitizer", "swapcontext", "libasan.so", "libclang_rt.asan", false},
    {"LeakSanitizer", "mcheck", "liblsan.so", NULL, false},
    {"a sanitizer", "malloc", NULL, NULL, true},
};

typedef bool mp_defines(const void *object, const char *symbol);

/* The sanitizer whose runtime `object` is or contains, or NULL. */
static inline const struct mp_sanitizer *mp_sanitizer_in(const void *object, mp_defines *defines)
{
    bool intercepts = defines(object, "__interceptor_malloc") ||
                      (defines(object, "mcheck") && defines(object, "pthread_create") &&
                       !defines(object, "gnu_get_libc_version"));
    for (size_t i = 0; intercepts && i < MP_COUNT(mp_sanitizers); i++)
        if (defines(object, mp_sanitizers[i].symbol))
            return &mp_sanitizers[i];
    return NULL;
}

struct mp_restriction {
    const char *excluded; /* patterns */
    const char *effect;   /* what the report and `doctor` say after the tool's name */
};

#define MP_SANITIZER_EFFECT(what)                                                            \
    "so " what " are not measured, and named functions are only counted: timing them would " \
    "falsify the stacks in its reports; profile a build without it"

/*
 * `ahead` is the runtime if it precedes measure.so, or else NULL. It then calls the wrappers of
 * what it intercepts, and would be named as the caller and as every lock's holder.
 */
static inline struct mp_restriction mp_sanitizer_restriction(const struct mp_sanitizer *sanitizer,
                                                             const void *ahead, mp_defines *defines)
{
    if (sanitizer->follows_locks || (ahead && defines(ahead, "pthread_mutex_lock")))
        return (struct mp_restriction){"-@alloc,-@lock",
                                       MP_SANITIZER_EFFECT("allocations and locks")};
    if (ahead && defines(ahead, "sem_wait"))
        return (struct mp_restriction){"-@alloc,-sem_*",
                                       MP_SANITIZER_EFFECT("allocations and semaphores")};
    return (struct mp_restriction){"-@alloc", MP_SANITIZER_EFFECT("allocations")};
}

#define MP_VALGRIND_EFFECT                                                                       \
    "so nothing in it is measured: valgrind emulates the processor, and measuring would change " \
    "what it reports; profile the program by itself"
