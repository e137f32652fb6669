/*
 * What takes permission to trace, for one process. Those that change it are to run through
 * mp_run_apart(). Each returns NULL, or for the caller to free a clause that says why not, and what
 * helps.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mp_visit_terms {
    const char *dump; /* an absolute path */
    uint64_t run, started_us, secret[2];
    char *const *settings; /* "MONITORPROF_NAME=value", ending with NULL */
};

/* The user's word that no seccomp filter kills for a call of ours. */
extern bool mp_despite_seccomp;

/* Touches nothing. */
char *mp_find_refusal(int pid);

/* Loads measure.so if need be, binds the functions and starts recording. */
char *mp_begin_recording(int pid, const struct mp_visit_terms *terms);

/* Binds more, or with `patterns` of NULL finishes for a child that was forked in mid-attach. */
char *mp_bind_more(int pid, uint64_t image, const char *patterns);

/* Ends the image, restores the program and frees what it can. */
char *mp_leave_process(int pid, uint64_t image);
