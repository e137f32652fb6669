/* One thread's open counters. */
#pragma once

#include "counters/thread_plan.h"
#include "profile/events.h"

enum mp_event_source {
    MP_FROM_NOWHERE,
    MP_FROM_REGISTER, /* through a mapped page */
    MP_FROM_GROUP,    /* by one read() for all of them */
    MP_FROM_USAGE,    /* by getrusage(), where perf events cannot tell */
};

enum mp_usage_field {
    MP_USAGE_NONE,
    MP_USAGE_MINOR,
    MP_USAGE_MAJOR,
    MP_USAGE_FAULTS,
    MP_USAGE_SWITCHES,
    MP_USAGE_CPU_TIME,
};

struct mp_event_plan {
    uint32_t count;
    uint8_t sources[MP_MAX_EVENTS];
    uint8_t usage_fields[MP_MAX_EVENTS]; /* also for a thread that cannot open the event */
    const struct mp_thread_event *events;
    size_t page_size;
    long seccomp_mode; /* when the events were tried */
};

struct mp_counter_set {
    int fd; /* the group's, or -1 */
    uint64_t id, opened;
    uint64_t enabled_ns; /* the group's, at its latest read */
    const struct perf_event_mmap_page *pages[MP_MAX_EVENTS][MP_CORE_KINDS];
};

/*
 * For the calling thread, with signals blocked. Opens what it can, and returns the first negative
 * errno or 0. Close the set either way.
 */
int mp_counter_set_open(struct mp_counter_set *set, const struct mp_event_plan *plan, uint32_t tid);
void mp_counter_set_close(struct mp_counter_set *set, const struct mp_event_plan *plan);

/*
 * Registers are read nearest to the call: last at its `start`, first at its end. Returns false if
 * the program has closed the group's descriptor.
 */
bool mp_counter_set_read(struct mp_counter_set *set, const struct mp_event_plan *plan, bool start,
                         struct mp_event_reading *readings);

/* Whether this thread can read the event without a system call. */
bool mp_try_user_read(const struct mp_thread_event *event, size_t page_size);
