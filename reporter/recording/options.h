/* The options that `record` and `attach` share. */
#pragma once

#include "common/memory.h"

#include <stdbool.h>

enum {
    MP_OPTION_SAMPLE = 0x100,
    MP_OPTION_SLOW,
    MP_OPTION_DEPTH,
    MP_OPTION_TRACE,
    MP_OPTION_PAUSED,
    MP_OPTION_LOCK_ORDER,
    MP_OPTION_HEAP,
    MP_FIRST_OWN_OPTION,
};

/* clang-format off */
#define MP_RECORDING_OPTIONS                                                                      \
    {"functions", 'f', "PATTERNS", 0, "What to measure (@alloc,@lock)", 0},                       \
    {"events", 'e', "EVENTS", 0, "Counters to read around each call", 0},                         \
    {"output", 'o', "FILE", 0, "The dump (monitorprof.txt); may hold %p, %h, %e, %r and %t", 0},  \
    {"quiet", 'q', NULL, 0, "Print no report", 0},                                                \
    {"sample", MP_OPTION_SAMPLE, "N|auto", 0, "Count all calls; time one in N, or what is cheap", 0},      \
    {"slow", MP_OPTION_SLOW, "TIME", 0, "Keep the stacks of calls slower than this", 0},          \
    {"depth", MP_OPTION_DEPTH, "N", 0, "Tell callers apart by N frames", 0},                      \
    {"heap", MP_OPTION_HEAP, "sampled|exact|off", 0, "Which blocks of memory to follow (sampled)", 0}, \
    {"lock-order", MP_OPTION_LOCK_ORDER, "on|off", 0, "Look for locks taken in both orders (on)", 0}, \
    {"trace", MP_OPTION_TRACE, NULL, 0, "Keep a record of every call", 0},                        \
    {"paused", MP_OPTION_PAUSED, NULL, 0, "Record nothing until 'monitorprof ctl FILE start'", 0}
/* clang-format on */

struct mp_recording {
    mp_strings variables; /* "MONITORPROF_NAME=value", one for each name */
    const char *output;
    bool quiet;
};

/* A rate, or MP_SAMPLE_AUTO. Dies if it is neither. */
uint32_t mp_option_sample(const char *option, const char *value);

/* A `take` for those options. */
void mp_take_recording_option(void *recording, int key, char *value);

/* The value that the options, or else the environment, give MONITORPROF_NAME; or NULL. */
const char *mp_recording_setting(const struct mp_recording *recording, const char *name);

/* The path of the dump, with its placeholders. */
const char *mp_recording_output(const struct mp_recording *recording);
