/* What the probes cost, and the sums by which their time is told from the program's. */
#pragma once

#include "profile/catalog.h"

#include <stdint.h>

/* Probes are priced in parts of a tick, since some counters tick more slowly than a probe runs. */
enum { MP_PARTS_PER_TICK = 256 };

static inline uint64_t mp_ticks_of_parts(uint64_t parts)
{
    return (parts + MP_PARTS_PER_TICK / 2) / MP_PARTS_PER_TICK;
}

enum mp_cost_kind {
    MP_COST_WRAPPER,
    MP_COST_LOCK,    /* half of an acquisition and its release */
    MP_COST_NAMED,   /* through the stubs */
    MP_COST_JOINED,  /* what such a call adds to the one whose readings it shares */
    MP_COST_GENERAL, /* what a call adds by leaving the inline path as it ends */
    MP_COST_HOLD,    /* the end of an acquisition and the start of its release */
    MP_COST_PASSED,  /* a wrapper's call that sampling passes over */
    MP_COST_PASSED_NAMED,
    MP_COST_KINDS
};

struct mp_cost {
    uint32_t inside; /* between a call's own two readings */
    uint32_t whole;  /* as its caller sees it */
};

static inline enum mp_cost_kind mp_cost_kind_of(uint32_t probe, unsigned role)
{
    if (!mp_has_wrapper(probe))
        return role == MP_ROLE_REGION ? MP_COST_WRAPPER : MP_COST_NAMED;
    return mp_role_takes_lock(role) || role == MP_ROLE_UNLOCK ? MP_COST_LOCK : MP_COST_WRAPPER;
}

/* A thread's running sums. A frame copies them at its entry, which gives what fell inside it. */
struct mp_books {
    uint64_t accounted;        /* ticks; each call adds its self time */
    uint64_t probes;           /* parts; each call adds what it cost */
    uint64_t accounted_probes; /* parts of `accounted` that are the probes' */
};
