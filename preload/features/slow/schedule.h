/* When a thread reads its usage. However it behaves, that takes about 1% of its time at most. */
#pragma once

#include "profile/state.h"

enum { MP_COUNTED_KINDS = 128 };

struct mp_schedule {
    uint64_t us; /* in ticks */
    uint64_t due, last_cost;
    uint64_t looks_paid_at, resting_until, extra_paid_at;
    uint8_t calls[MP_COUNTED_KINDS]; /* lately, by function and contention */
    uint64_t halved;                 /* when those last were */
};

/* With `head_start`, the thread may spend at once what it would otherwise have to save up. */
void mp_start_schedule(struct mp_schedule *schedule, uint64_t now, bool head_start);

/* Whether to take a reading before the call that is starting. */
bool mp_wants_reading(struct mp_schedule *schedule, const struct mp_cell *cell, uint64_t now);

/* Books a reading. Returns how much of the time it took was its own, and no preemption. */
uint64_t mp_pay_for_reading(struct mp_schedule *schedule, uint64_t began, uint64_t ended);

/* The tick from which calls are to be shown to mp_wants_reading() again. */
uint64_t mp_next_look(const struct mp_schedule *schedule, uint64_t now);

/* For a thread whose log has served `since` then: when a reading is due, and the next look. */
uint64_t mp_due_beside_log(const struct mp_schedule *schedule, uint64_t since);
uint64_t mp_next_look_beside_log(const struct mp_schedule *schedule, uint64_t since, uint64_t now);
