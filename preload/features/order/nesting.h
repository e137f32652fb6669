#pragma once

#include "profile/order.h"

#include <stdbool.h>

/* One acquisition. */
struct mp_taken {
    uint64_t address; /* as mp_lock_key() */
    mp_ref site;
    bool shared;
};

/* A thread waited, or could have, for locks[0] while it held the others. */
struct mp_nesting {
    struct mp_witness witness;
    uint8_t count;   /* of `locks`; 1 says instead that the lock has ended */
    uint8_t kind;    /* of locks[0] */
    bool is_partial; /* it held more */
    struct mp_taken locks[1 + MP_MOST_OUTER];
};
