#pragma once

#include <stdbool.h>

/*
 * Runs a job that traces, in a child that no Ctrl-C, Ctrl-Z or kill of this command reaches: it
 * must not stop between interrupting a thread and hiding that. Returns what the job does.
 */
bool mp_run_apart(bool (*job)(void *context), void *context);

/* In the job: whether the command has gone. */
bool mp_is_orphaned(void);
