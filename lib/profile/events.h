/* MONITORPROF_EVENTS in the live state. */
#pragma once

#include "profile/histogram.h"

enum { MP_MAX_EVENTS = 16 };

struct mp_listed_event {
    uint64_t probe;      /* what an empty call counts */
    uint64_t stub_probe; /* the same for a function found by name */
    mp_ref name;
    mp_ref reason; /* why it cannot be counted, or 0 */
    uint32_t user_read;
};

#define MP_NOT_RUNNING UINT64_MAX

/* Two readings differ by what happened between them only if their stretches are the same. */
struct mp_event_reading {
    uint64_t count, stretch; /* or MP_NOT_RUNNING */
};

/* A cell has one for each counter. */
struct mp_cell_event {
    uint64_t missed;
    struct mp_histogram values;
};

struct mp_events_of_thread {
    mp_ref counting; /* means something only inside the process */
};

struct mp_events_of_image {
    mp_ref listed;
    uint32_t count;
    mp_ref exiting; /* counters of threads that are on their way out */
};
