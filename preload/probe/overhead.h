/* Time that the recorder spends on itself, which is taken off the calls and holds around it. */
#pragma once

#include "runtime/context.h"

static inline uint64_t mp_excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* Takes the time since `began` off the thread's open calls and holds. Returns the time now. */
uint64_t mp_discount_since(struct mp_thread *thread, uint64_t began);

/* Takes `ticks` off an open call, and so off those around it. */
void mp_add_overhead(struct mp_thread *thread, struct mp_frame *frame, uint64_t ticks);

/* When the program went on after `end`: later, if the recorder has taken time since. */
static inline uint64_t mp_resumed_after(uint64_t end)
{
    return MP_MAX(end, mp_self.thread->resumed);
}

/* The same after the general path, which under sampling ends with a reading of its own. */
static inline uint64_t mp_resumed_after_general(uint64_t end)
{
    return MP_MAX(mp_resumed_after(end), mp_self.thread->read_at);
}

/* What has been taken off a call. It is passed on to the enclosing one. */
uint64_t mp_settle_overhead(struct mp_frame *frame);

/* The ring has real times. These are the ticks of overhead around one of its records. */
struct mp_overhead {
    uint64_t before; /* since the end of the previous record */
    uint64_t inside;
};

/* For the record that is about to be pushed. */
void mp_log_overhead_inside(struct mp_thread *thread, uint64_t ticks);
struct mp_overhead mp_overhead_at(const struct mp_thread *thread, uint64_t position);
