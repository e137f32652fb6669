/* A thread's recent readings of its usage, and those from just before its calls in flight. */
#pragma once

#include "features/slow/usage.h"
#include "profile/state.h"

enum { MP_BASELINES = 12 };

struct mp_baselines {
    uint32_t newest;
    struct mp_usage items[MP_BASELINES];
};

/* These two copy, since a signal handler may add one at any time. False if there is none. */
bool mp_newest_baseline(const struct mp_baselines *baselines, struct mp_usage *usage);
bool mp_baseline_before(const struct mp_baselines *baselines, uint64_t tick,
                        struct mp_usage *usage);

void mp_add_baseline(struct mp_baselines *baselines, const struct mp_thread *thread,
                     const struct mp_usage *usage);
