/* The report at the end of `record` and `attach`. */
#pragma once

#include "common/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Which sections are reported, and how. */
struct mp_conclusion {
    const mp_strings *dumps;
    uint64_t since_ns; /* of the real-time clock */
    int child;         /* with several dumps: the one of ours whose run it is */
    const char *sysroot;
    FILE *out; /* NULL only reads them, which recovers what killed processes have left */
};

/* Returns false if the dumps could be read, and hold no such section. */
bool mp_conclude(const struct mp_conclusion *conclusion);
