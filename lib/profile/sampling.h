/* What a thread needs to choose the calls that it times: see docs/sampling.md. */
#pragma once

#include "profile/catalog.h"
#include "profile/ref.h"

enum { MP_MAX_SAMPLE = 1000 * 1000 * 1000 };

/* As a setting: each rate follows its calls. */
#define MP_SAMPLE_AUTO UINT32_MAX
/* As the rate of a cell or a timeline: stalls, of which none is passed over. */
#define MP_SAMPLE_STALLS (UINT32_MAX - 1)

/* Every call this long is seen. It is a little under the 5 ms that are promised. */
static inline uint64_t mp_stall_ns(uint64_t kernel_tick_ns)
{
    const uint64_t shortest = 4900000;
    return kernel_tick_ns > shortest ? kernel_tick_ns : shortest;
}

/* Calls that sampling has passed over, and how many more it will. */
struct mp_gap {
    uint64_t skipped;
    uint64_t until; /* the call after these is timed; below `skipped`, that is yet to be drawn */
};

/* The rate of a thread's calls through one wrapper, or from one site of a named function. */
struct mp_pace {
    uint64_t paid_until; /* on mp_budget.busy's clock: later than now if it is timed too often */
    uint32_t rate;
    uint32_t watched; /* so many calls are clocked even if passed over, since some were long */
};

/* For `auto`. Times are in parts of a tick. */
struct mp_budget {
    uint64_t busy;    /* the thread's time, with little of its waiting */
    uint64_t reserve; /* for the clock, before any rate has to rise */
    uint64_t closing; /* what the end of a timed call has lately taken */
    uint64_t level;   /* the logarithm of `spacing` */
    uint64_t spacing; /* that each pace may have between its timed calls; 0 for any */
    mp_ref review;    /* the cell whose pace is looked at next */
};

/* One more than the wrappers, for the calibration. */
enum { MP_THREAD_PACES = MP_CATALOG_SIZE + 1 };

struct mp_sampling_of_thread {
    uint64_t random;
    uint64_t pulse_seen_at;            /* when mp_thread.pulse was new */
    uint64_t stall_start, stall_ticks; /* of the latest one */
    uint32_t is_on;                    /* some function was sampled, when the thread last looked */
    uint32_t wary;                     /* so many calls in quick succession open the gate again */
    uint32_t lulls;                    /* between calls, since it became wary */
    struct mp_budget budget;
    /* A wrapper's calls that are passed over find no cell, to cost next to nothing. */
    struct mp_gap gaps[MP_THREAD_PACES];
    struct mp_pace paces[MP_THREAD_PACES];
    uint64_t skipped_at_reset[MP_CATALOG_SIZE];
    uint64_t booked[MP_CATALOG_SIZE]; /* `skipped` when the rate last changed */
};
