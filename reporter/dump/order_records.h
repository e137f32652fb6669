/* The lock order of a section. */
#pragma once

#include "dump/section.h"

/* A thread held `lock`, and took that of the next edge, or of the first. */
struct mp_dump_edge {
    struct mp_dump_edge *next;
    struct mp_dump_lock lock; /* in no list, and without an id */
    const struct mp_dump_site *held_at, *taken_at;
    uint64_t tid;
    bool held_shared, taken_shared;
};

struct mp_dump_inversion {
    struct mp_dump_inversion *next;
    const char *doubt; /* "" for none */
    struct mp_dump_edge *edges, *last_edge;
    size_t length;
};

struct mp_dump_order {
    struct mp_dump_inversion *inversions; /* the last of the dump first */
    bool is_partial;
};
