#pragma once

#include "arch_syscall.h"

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
/* Whether that can be done among threads. Under an inherited filter, finding out takes a fork. */
bool mp_prepare_own_descriptors(void);
/* Whether that fork is still to come. */
bool mp_own_descriptors_need_trial(void);

struct mp_task {
    long (*job)(void *);
    void *context;
    long result;
    void (*meanwhile)(void);
};

enum { MP_TASK_STACK = 2048 + MP_ARCH_SYSCALL_STACK };

/* Runs one job at a time, which nobody waits for. */
struct mp_helper {
    uint32_t is_running; /* a forked child must clear it */
    struct mp_task task;
    _Alignas(16) char stack[MP_TASK_STACK];
};

/*
 * The same without waiting, and only in a process that has threads already. The job must not use
 * thread-local data. Nothing waits for it at a detach either.
 */
bool mp_start_among_threads(struct mp_helper *helper, long (*job)(void *), void *context);

/*
 * The same in a short-lived process, which shares memory and descriptors but not resource limits.
 */
long mp_run_with_own_limits(long (*job)(void *), void *context);

/* The same on a thread that shares the descriptors. The caller runs `meanwhile` every 20 ms. */
long mp_run_on_thread(long (*job)(void *), void *context, void (*meanwhile)(void));
