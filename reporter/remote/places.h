/* Where a thread is, and where it will go on after the signal handlers that it is in. */
#pragma once

#include "remote/tracee.h"

/* As /proc has it, with no need to stop the thread. */
struct mp_glimpse {
    enum { MP_GLIMPSE_GONE, MP_GLIMPSE_RUNNING, MP_GLIMPSE_BLOCKED } state;
    long call; /* -1 if it is blocked in none */
    uint64_t arguments[6], sp, pc;
};

struct mp_glimpse mp_glimpse_thread(const struct mp_target *target, int tid);
bool mp_glimpses_agree(const struct mp_glimpse *a, const struct mp_glimpse *b);

enum { MP_MOST_PLACES = 32 };

struct mp_places {
    uint64_t pcs[MP_MOST_PLACES];
    size_t count;
    bool has_stepped_aside; /* see MP_ASIDE_MARK */
};

/* Searches the stack, which is quick. It may take the remains of a signal frame for one. */
struct mp_places mp_guess_places(const struct mp_target *target, uint64_t pc, uint64_t sp);

/* Of a stopped thread. If `is_exact`, it unwinds the stack to leave those remains out. */
struct mp_places mp_places_of(const struct mp_target *target, const struct mp_tracee *tracee,
                              bool is_exact);

/* What is left of a stopped thread's own stack; 0 if it is on another, such as a coroutine's. */
uint64_t mp_stack_room(const struct mp_target *target, const struct mp_tracee *tracee);
