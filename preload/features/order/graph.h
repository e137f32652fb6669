/*
 * The living locks that have been nested, and an *arc* for each way: from the locks that were held
 * to the one that was taken. Indices start at 1. It has one user at a time: see queue.h.
 */
#pragma once

#include "features/order/nesting.h"

enum { MP_MOST_NODES = MP_MOST_NESTINGS, MP_GRAPH_BITS = 14, MP_END_BITS = 4 };

struct mp_node {
    uint64_t address;
    uint64_t level; /* no arc leads to a lower one, so the locks of a cycle share theirs */
    uint64_t visit; /* the latest search that came here */
    uint32_t life;
    uint32_t held, taken; /* the first of its ends */
    uint16_t next;
    uint16_t distance; /* in that search */
    uint8_t kind;
    bool is_on_path;
};

/* Where an arc meets a lock. It goes by its arc's index, above MP_END_BITS of its own. */
struct mp_end {
    uint32_t next, previous; /* of the node */
    uint32_t life;           /* outlasts the lock, which has guarded the arc all the same */
    mp_ref site;
    uint16_t node; /* 0 once the lock has ended */
    bool shared;
};

struct mp_arc {
    uint32_t hash;
    uint16_t next;
    uint8_t count;
    bool is_partial;
    struct mp_witness witness;
    struct mp_end ends[1 + MP_MOST_OUTER]; /* as mp_nesting.locks */
};

/* All zeros is an empty one. */
struct mp_graph {
    uint64_t visits;
    uint32_t lives;
    uint16_t node_count, arc_count; /* ever used */
    uint16_t unused_nodes, unused_arcs;
    uint32_t path[MP_LONGEST_CYCLE]; /* of a search: the ends at which the locks are held */
    uint16_t node_chains[1 << MP_GRAPH_BITS], arc_chains[1 << MP_GRAPH_BITS];
    uint16_t frontier[MP_MOST_NODES];
    struct mp_node nodes[1 + MP_MOST_NODES];
    struct mp_arc arcs[1 + MP_MOST_NESTINGS];
};

static inline struct mp_arc *mp_arc_of(struct mp_graph *graph, uint32_t end)
{
    return &graph->arcs[end >> MP_END_BITS];
}

static inline struct mp_end *mp_end_at(struct mp_graph *graph, uint32_t end)
{
    return &mp_arc_of(graph, end)->ends[end % (1 << MP_END_BITS)];
}

static inline uint32_t mp_end_of(const struct mp_graph *graph, const struct mp_arc *arc,
                                 uint32_t place)
{
    return (uint32_t)(arc - graph->arcs) << MP_END_BITS | place;
}

/* False if its thread has turned out to hold a lock that was not seen. */
bool mp_witness_is_sound(const struct mp_witness *witness);

/* Returns the arc if it is news. Notes it if there is no room. */
const struct mp_arc *mp_graph_add(struct mp_graph *graph, const struct mp_nesting *nesting);
void mp_graph_remove_lock(struct mp_graph *graph, uint64_t address);
void mp_graph_clear(struct mp_graph *graph);
