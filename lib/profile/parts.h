/*
 * A feature's part of the live state, as whoever writes a dump or steers a process treats it. Its
 * header has the layout. Any hook may be NULL.
 */
#pragma once

#include "profile/writer.h"

struct mp_part {
    /* In a section, in this order. Each may refer to what the earlier ones have defined. */
    void (*write_heading)(struct mp_writer *writer);
    void (*write_limits)(struct mp_writer *writer);
    void (*write_definitions)(struct mp_writer *writer); /* after modules, functions and sites */
    void (*write_cell)(struct mp_writer *writer, const struct mp_cell *cell, bool has_times);
    void (*write_thread)(struct mp_writer *writer, const struct mp_thread *thread);
    void (*write_rest)(struct mp_writer *writer);

    /* For `ctl`, while the process runs: only stores that its threads can meet at any moment. */
    void (*before_resume)(struct mp_view *view);
    void (*reset)(struct mp_view *view);
};

extern const struct mp_part mp_trace_part, mp_locks_part, mp_order_part, mp_events_part,
    mp_slow_part, mp_heap_part, mp_origins_part;

/* Ends with NULL. */
extern const struct mp_part *const mp_parts[];

/* Runs a statement for each `part` that has the hook. */
#define MP_EACH_PART(part, hook)                                                       \
    for (const struct mp_part *const *at_ = mp_parts, *(part); ((part) = *at_); at_++) \
        if ((part)->hook)
