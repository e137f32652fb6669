/* Sampled full stacks, which tell where a call site's own callers are, in the live state. */
#pragma once

#include "profile/ref.h"

enum { MP_PARTS_PER_CALL = 256 };

/* The samples of one cell, or one row of blame, that had one stack. */
struct mp_stack_tally {
    mp_ref next, next_of_stack;
    mp_ref list;  /* where the head of its list is */
    mp_ref stack; /* 0 if none could be had */
    uint64_t samples;
    uint64_t calls, ticks; /* that they stand for; the calls in parts */
};

struct mp_origins_of_cell {
    mp_ref tallies;
    int32_t until_pick; /* see picking.c */
};

/* While MP_FRAME_TALLIED. */
struct mp_origins_of_frame {
    mp_ref tally;
    uint32_t weight; /* in parts */
};

struct mp_origins_of_thread {
    uint64_t alarm, spacing; /* and the mean with which that was drawn */
    uint64_t looked_at;      /* when its timer last ran */
    uint64_t active, spent;  /* ticks that earn it samples, and that samples took */
    uint64_t probes_before;  /* of the threads that had the state earlier */
    uint32_t alarms;
};

struct mp_writer;

/* A list's `origin` records, which belong to the record before them. */
void mp_write_tallies(struct mp_writer *writer, const mp_ref *list);

struct mp_view;

/* They stay in the list, for the same stacks to use again. */
void mp_clear_tallies(struct mp_view *view, const mp_ref *list);
