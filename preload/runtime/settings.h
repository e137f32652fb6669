/* The MONITORPROF_ variables, read once: the program may clear or overwrite its environment. */
#pragma once

#include "base/compiler.h"
#include "profile/heap.h"

#include <stdbool.h>
#include <stdint.h>

struct mp_settings {
    const char *output, *state_dir;          /* as given; state_dir is NULL for the default */
    const char *cache_dir;                   /* NULL if plans are not kept */
    const char *functions, *functions_given; /* with and without mp_add_patterns() */
    const char *excluded;                    /* the patterns that a checker has added, or NULL */
    const char *events;                      /* "" for none */
    uint64_t depth;
    uint64_t sample, slow_ns; /* what a state starts with: `ctl set` changes them there */
    enum mp_heap_mode heap;
    bool trace_all, paused, monotonic, lock_order;
    bool attached; /* no variable's: the settings came from `monitorprof attach` */
    /* If so: the path by which the process can reach measure.so and the planner, or NULL. */
    const char *library;
    bool no_return_stubs; /* no variable's: named functions are then counted and not timed */
    int perf_holder;      /* a process that keeps a perf event open, or 0 */
    int rank;             /* -1 outside a job */
};

extern MP_HIDDEN struct mp_settings mp_settings;

/* Replaces all settings. Complains about each wrong value, and uses the default in its place. */
void mp_read_settings(char *const *environment, void (*complain)(const char *message));

/* Adds patterns at the end of `functions`. Returns false, with no change, if they do not fit. */
bool mp_add_patterns(const char *patterns);

/* The value of a variable as it stands in `environment`, or NULL. */
const char *mp_environment_value(char *const *environment, const char *name);
