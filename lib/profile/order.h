/* Cycles in the order of acquisition, in the live state. The graph itself is private memory. */
#pragma once

#include "profile/ref.h"

enum {
    MP_MOST_OUTER = 8, /* locks of one nesting */
    MP_MOST_NESTINGS = 32768,
    MP_LONGEST_CYCLE = 64,
    MP_MOST_INVERSIONS = 256,
};

/* Why an inversion may be none. X(constant, name in dumps) */
#define MP_DOUBTS(X)        \
    X(NONE, "")             \
    X(STACK, "stack")       \
    X(FREES, "frees")       \
    X(DEPTH, "depth")       \
    X(HANDOVER, "handover") \
    X(UNSEEN_HOLD, "unseen")

#define MP_AS_DOUBT(constant, name) MP_DOUBT_##constant,
enum mp_doubt { MP_DOUBTS(MP_AS_DOUBT) MP_DOUBT_COUNT };

#define MP_AS_DOUBT_NAME(constant, name) name,
static inline const char *mp_doubt_name(unsigned doubt)
{
    static const char *const names[] = {MP_DOUBTS(MP_AS_DOUBT_NAME)};
    return doubt < MP_DOUBT_COUNT ? names[doubt] : "unknown";
}

/* Who was seen to nest locks. */
struct mp_witness {
    mp_ref thread;
    uint32_t tid;
    uint32_t unseen_holds; /* the thread's, at the time */
};

/* A thread held this lock, and took that of the next edge. All is copied: the lock may be gone. */
struct mp_edge {
    uint64_t address;
    uint64_t key; /* equal for edges that would read the same */
    mp_ref module, origin;
    mp_ref held_at, taken_at;
    struct mp_witness witness;
    uint8_t kind, initialised, held_shared, taken_shared;
};

struct mp_inversion {
    mp_ref next;
    uint32_t id;
    uint32_t length, doubt;
    struct mp_edge edges[];
};

struct mp_order_of_thread {
    /* Releases of locks that it was not seen to take. What it did before may have been guarded. */
    uint32_t unseen_holds;
    uint32_t is_witness; /* it has given the graph a nesting since the last of them */
};

struct mp_order_of_image {
    mp_ref inversions;
    uint32_t is_checked;
};
