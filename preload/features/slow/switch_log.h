/* The kernel's log of a thread's context switches and page faults: a mapping, and no descriptor. */
#pragma once

#include "features/slow/evidence.h"

#include <linux/perf_event.h>

struct mp_switch_log {
    const volatile struct perf_event_mmap_page *page; /* NULL if it is not open */
    uint64_t since;
};

/* For the calling thread. It stays closed where perf events are refused, or may be. */
void mp_open_switch_log(struct mp_switch_log *log, uint32_t tid);
void mp_close_switch_log(struct mp_switch_log *log);

/* Returns false if the log does not reach back to `start`. Call it after mp_step_aside(). */
bool mp_read_switch_log(const struct mp_switch_log *log, uint64_t start, uint64_t end,
                        struct mp_evidence *evidence);
