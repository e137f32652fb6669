/* The lists of functions that `@name` stands for. */
#pragma once

#include <stdbool.h>

struct mp_set {
    const char *name; /* with its @ */
    const char *summary;
    /* Patterns for exported symbols, as in MONITORPROF_FUNCTIONS; NULL if profile/catalog.h has
     * them. */
    const char *members;
};

enum { MP_SET_ALLOC, MP_SET_LOCK, MP_SET_COUNT = 9 };

extern const struct mp_set mp_sets[MP_SET_COUNT];

/* Whether a function is one of libc's that sleep or wait for work, however it was selected. */
bool mp_waits_for_work(const char *name, const char *object);
