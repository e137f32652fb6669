/*
 * A seccomp filter may kill the process for a system call that only measure.so makes. Filters that
 * the program installs are copied, and mp_sys() asks them first. Those that it was started under
 * cannot be read, so unusual calls are tried out in a child.
 */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

void mp_sandbox_start(void);

/* The kernel has accepted this filter. NULL forbids every call. */
void mp_sandbox_add(const struct sock_fprog *filter);

/* Whether the program has installed a filter. */
bool mp_is_sandboxed(void);

/*
 * Whether the process would survive this system call. The answer is kept for all calls of that
 * number; the arguments must make the call harmless.
 */
bool mp_survives(long number, long a, long b, long c);
/* Whether that answer would take a fork. */
bool mp_needs_trial(long number);
