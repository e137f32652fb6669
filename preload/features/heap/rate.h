/*
 * Sampling by bytes. A thread draws its gaps from an exponential distribution with a mean of
 * 2^shift, so whether a block is picked depends on its size alone, and the mean may change at any
 * sample without a bias. A shift of 0 picks every block.
 */
#pragma once

#include "runtime/context.h"

/* Sets the thread's next gap. */
void mp_draw_gap(struct mp_thread *thread);

/* What a sample of that size stands for. */
struct mp_amount mp_weight_of(uint64_t size, unsigned shift);

/* A sample took that time to record, which moves the mean. */
void mp_pay_for_sample(uint64_t began, uint64_t now);
