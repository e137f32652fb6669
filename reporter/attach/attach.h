/* Starts recording processes that are running. */
#pragma once

#include "common/memory.h"

#include <stdbool.h>
#include <stdint.h>

struct mp_attachment {
    int pid;
    const char *output;    /* as MONITORPROF_OUTPUT */
    mp_strings *variables; /* "MONITORPROF_NAME=value" for the other settings; this adds to them */
    bool with_descendants, starts_paused;

    /* Set by mp_attach(). The caller frees the strings. */
    char *dump;
    char *root; /* the process's, if that is not ours; it lasts as long as this command */
    uint64_t run;
};

/* Exits with a message, and with the process as it was, if it cannot. */
void mp_attach(struct mp_attachment *attachment);
