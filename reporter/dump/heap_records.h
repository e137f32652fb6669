/* The heap of a section: see docs/dump-format.md. */
#pragma once

#include "dump/section.h"
#include "profile/heap.h"

struct mp_dump_amount {
    double bytes, blocks;
    double variance; /* of `bytes`, in square bytes */
};

/* What one stack got from one function in one size class. Records with equal keys add up. */
struct mp_dump_blocks {
    struct mp_dump_blocks *next;
    const struct mp_dump_full_stack *stack;  /* NULL if there was no room for it */
    const struct mp_dump_function *function; /* NULL if it is not known */
    unsigned size_class;
    enum mp_memory_kind kind;
    uint64_t samples; /* that `allocated` rests on */
    struct mp_dump_amount allocated, peak, live;
    double ticks, ticks_variance;                               /* of the calls that allocated */
    double temporary, freed_elsewhere, lifetimes[MP_LIFETIMES]; /* blocks */
    uint64_t held[MP_CHECKPOINTS];                              /* bytes */
};

struct mp_dump_point {
    struct mp_dump_point *next;
    uint64_t at, live, most, mapped;
    uint64_t resident, anonymous; /* not known if `resident` is 0 */
};

struct mp_dump_heap {
    enum mp_heap_mode mode;
    bool has_allocators, has_mappings; /* that were measured */
    bool is_partial, is_attached, is_inherited, misses_frees, has_roles;
    uint64_t gap; /* 0 if every block was followed */
    uint64_t unseen_frees, lost_bytes;
    uint64_t peak; /* 0 if only the sum of the blocks is known */
    uint64_t peak_at[MP_MEMORY_KINDS];
    bool has_checkpoints;
    uint64_t checkpoints[MP_CHECKPOINTS];
    struct mp_dump_blocks *blocks;
    struct mp_dump_point *points; /* oldest first */
};
