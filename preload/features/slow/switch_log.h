/*
 * The kernel's log of a thread's context switches and page faults, which takes the place of
 * readings in a thread that goes on making calls and can afford it.
 */
#pragma once

#include "features/slow/ring.h"
#include "features/slow/usage.h"

/* The first has the switches, and few enough faults to reach back over a long call. */
enum { MP_SWITCH_RING, MP_FAULT_RING };

struct mp_switch_log {
    /* Whoever sets this may use the rings. Nobody waits for it. */
    uint32_t claimed;
    struct mp_ring rings[MP_RINGS];
    uint64_t reviewed, reviewed_records[MP_RINGS];
    uint32_t setbacks[MP_RINGS], allowance;

    /* The rest is for the log's own thread. */
    struct mp_log_plan {
        bool owns_rings; /* they may be left from a thread that has ended */
        bool is_urgent, was_tried, is_refused;
        uint32_t readings, periods[MP_RINGS];
        uint64_t since, switches, faults; /* at the first of those readings */
        uint64_t trusted_since;
    } plan;
};

/* Since when the log has served every call, or 0 if it does not now. */
uint64_t mp_logged_since(const struct mp_switch_log *log);

/* Call it with each reading. Returns whether mp_open_switch_log() should follow. */
bool mp_plan_switch_log(struct mp_switch_log *log, const struct mp_usage *usage);
/* Call it after mp_step_aside(). */
void mp_open_switch_log(struct mp_switch_log *log, uint32_t tid);

/* For any thread's log. Closes the rings that cost too much, and otherwise makes no system call. */
void mp_review_switch_log(struct mp_switch_log *log, uint64_t now, bool is_own);

/* Notes in a reading that has just been taken how far the rings have got. */
void mp_mark_switch_log(struct mp_switch_log *log, struct mp_usage *usage);

/* Narrows what the two readings show of a call between them. Call it after mp_step_aside(). */
void mp_bound_by_switch_log(struct mp_switch_log *log, const struct mp_usage *before,
                            const struct mp_usage *after, uint64_t start, uint64_t end,
                            struct mp_evidence *evidence);

/* For a thread that is ending. With `alone`, no other thread is in the recorder. */
void mp_close_switch_log(struct mp_switch_log *log, bool alone);
