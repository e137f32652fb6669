/*
 * A parent that forks often keeps a pool of live states. A child takes over one that a sibling has
 * left, and adds to its numbers: it is that state's tenant. docs/many-processes.md has the rules.
 */
#pragma once

#include "profile/ref.h"

enum { MP_MOST_POOLED = 1024 };

/* In the parent's state. Its children fill it in as they start. */
struct mp_pool {
    uint32_t count, is_closed;
    struct mp_pool_entry {
        uint64_t image; /* 0 until the state is there */
        uint32_t pid; /* of the child that has claimed it. Only a hint: the file's lock decides. */
        uint32_t is_unannounced;
    } entries[MP_MOST_POOLED];
};

/* Whoever moves a state out of the pool sees to its section. */
enum mp_tenancy { MP_UNPOOLED, MP_OCCUPIED, MP_VACANT };

/* How often `ctl` has done each thing to a state. */
struct mp_steerings {
    uint32_t resets, switches, changes;
};

struct mp_pool_of_image {
    /* As a parent. */
    mp_ref entries; /* struct mp_pool */
    uint32_t forks;
    uint64_t dump_size; /* when a child last started */

    /* As a state in a pool. */
    uint32_t tenancy;
    uint32_t generation;   /* 1 if its parent's state is in no pool */
    uint64_t earlier;      /* tenants before the present one */
    uint64_t vacant_ticks; /* recorded between them, since the reset */
    uint64_t parent_image;
    mp_ref keeper;       /* the name of the state file of its nearest ancestor that is in no pool */
    mp_ref left_threads; /* of earlier tenants, for new threads to take over */
    mp_ref rules;        /* for unwinding, that they have looked up */
    /* The parent's, when the state was made. */
    uint32_t function_count;
    struct mp_steerings steerings;
};
