/* A ring in which the kernel records a thread's switches or faults: a mapping, and no descriptor.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

struct mp_ring {
    const volatile struct perf_event_mmap_page *page; /* NULL if it is not open */
    uint64_t since;
    uint32_t period; /* faults to a record */
    bool has_switches;
};

/* A seccomp filter may answer perf_event_open() by killing the process. */
bool mp_is_under_filter(void);
/* An event that counts nothing. Returns its descriptor, or a negative errno. */
long mp_open_idle_event(void);

/*
 * Opens those rings that have a period and are closed, as far as locked memory allows. Returns
 * false if perf events are refused, or may be. Call these two after mp_step_aside().
 */
bool mp_open_rings(struct mp_ring *rings, uint32_t count, uint32_t tid);
void mp_close_ring(struct mp_ring *ring);

/* How many records it has had. This alone may be called with signals allowed. */
uint64_t mp_ring_records(const struct mp_ring *ring);

/* A stretch of CLOCK_MONOTONIC, whose ends may be off by `doubt_ns`. */
struct mp_stretch {
    uint64_t from_ns, to_ns, doubt_ns;
};

bool mp_stretch_of_ticks(uint64_t start, uint64_t end, struct mp_stretch *stretch);

struct mp_ring_summary {
    uint64_t off_ns, least_faults;
    uint64_t unseen_ns;      /* of the stretch's beginning, which has been overwritten */
    uint64_t records_before; /* those that are certain to be older than the stretch */
    uint32_t switches;
    bool blocked, preempted;
};

/* False if the ring cannot be trusted. */
bool mp_sum_up_ring(const struct mp_ring *ring, struct mp_stretch stretch,
                    struct mp_ring_summary *summary);

/* The fewest faults that make so many records in a row. */
static inline uint64_t mp_least_faults(const struct mp_ring *ring, uint64_t records)
{
    return records ? (records - 1) * ring->period + 1 : 0;
}
