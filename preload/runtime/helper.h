#pragma once

#include <stdbool.h>
#include <stdint.h>

/* False if it is not known. */
bool mp_is_single_threaded(void);

/*
 * Runs a job that opens and closes descriptors where the program cannot meet them, and waits for
 * it. The job may run on another thread, with 1 KiB of stack, and again if it returns -EMFILE.
 * Call it with signals blocked. Returns the job's result, or a negative errno if it could not run.
 */
long mp_run_with_own_descriptors(long (*job)(void *), void *context);
/* Whether that can be done among threads. Under an inherited filter, the first answer takes a fork.
 */
bool mp_prepare_own_descriptors(void);

/*
 * The same without waiting, and only in a process that has threads already. The job must not use
 * thread-local data. `*running` is not 0 until it has ended; all callers must share that word.
 */
bool mp_start_among_threads(long (*job)(void *), uint32_t *running);

/*
 * The same in a short-lived process, which shares memory and descriptors but not resource limits.
 */
long mp_run_with_own_limits(long (*job)(void *), void *context);

/* The same on a thread that shares the descriptors. The caller runs `meanwhile` every 20 ms. */
long mp_run_on_thread(long (*job)(void *), void *context, void (*meanwhile)(void));
