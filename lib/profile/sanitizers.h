/* Tells the run-time library of a sanitizer by its dynamic symbols, in memory or in a file. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

struct mp_sanitizer {
    const char *name;
    const char *symbol; /* what its runtime defines, and no later one's in the table */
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

/* The sanitizer whose runtime `object` is or contains, or NULL. */
static inline const struct mp_sanitizer *
mp_sanitizer_in(const void *object, bool (*defines)(const void *object, const char *symbol))
{
    bool intercepts = defines(object, "__interceptor_malloc") ||
                      (defines(object, "mcheck") && defines(object, "pthread_create") &&
                       !defines(object, "gnu_get_libc_version"));
    for (size_t i = 0; intercepts && i < MP_COUNT(mp_sanitizers); i++)
        if (defines(object, mp_sanitizers[i].symbol))
            return &mp_sanitizers[i];
    return NULL;
}

/* One that comes first calls the wrappers itself, and would be named as every lock's holder. */
static inline bool mp_sanitizer_allows_locks(const struct mp_sanitizer *sanitizer,
                                             bool intercepts_them_first)
{
    return !sanitizer->follows_locks && !intercepts_them_first;
}

/* What the report and `doctor` say after the tool's name. */
static inline const char *mp_sanitizer_effect(bool allows_locks)
{
#define MP_AND_NAMED_FUNCTIONS                                                                \
    " are not measured, and named functions are only counted: timing them would falsify the " \
    "stacks in its reports; profile a build without it"
    return allows_locks ? "so allocations" MP_AND_NAMED_FUNCTIONS
                        : "so allocations and locks" MP_AND_NAMED_FUNCTIONS;
}

#define MP_VALGRIND_EFFECT                                                                       \
    "so nothing in it is measured: valgrind emulates the processor, and measuring would change " \
    "what it reports; profile the program by itself"
