/* The time that threads sleep outside measured calls, from the readings of their usage. */
#pragma once

#include "features/slow/usage.h"
#include "profile/state.h"

/* A thread's sums at its last reading between calls. */
struct mp_tally {
    uint64_t tick, cpu_ns, measured, blocks, preemptions;
};

void mp_tally_reading(struct mp_tally *last, const struct mp_thread *thread,
                      const struct mp_usage *usage);

/* As the image ends. */
void mp_read_process_usage(void);
