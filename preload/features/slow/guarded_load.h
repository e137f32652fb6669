/* A load that no signal handler can part from the check before it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call it before the first load, after mp_step_aside(). */
void mp_prepare_guarded_loads(void);

/* `*word` if `*guard` is `expected`, or else 0. Only without rseq does it make system calls. */
uint64_t mp_guarded_load(const volatile void *word, const uint64_t *guard, uint64_t expected);

/*
 * The same as a restartable sequence, which it announces in `*current`, the thread's rseq_cs.
 * False if the guard differs, or the kernel has broken the sequence off.
 */
bool mp_try_guarded_load(const volatile void *word, const uint64_t *guard, uint64_t expected,
                         uint64_t *current, uint64_t *value);
