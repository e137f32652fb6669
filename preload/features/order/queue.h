/*
 * The way into the graph, which has one user at a time. Nobody waits for it: a thread or a signal
 * handler that finds it in use leaves its nesting here, for that user to add.
 */
#pragma once

#include "features/order/graph.h"

enum { MP_QUEUE_BITS = 13, MP_QUEUE_SLOTS = 1 << MP_QUEUE_BITS };

/* All zeros is an empty one. */
struct mp_order_queue {
    /* Moves when the graph has lost nestings that it was given, as it does if an end is lost. */
    _Alignas(MP_LINE) uint32_t restarts;
    _Alignas(MP_LINE) uint32_t in_use;
    uint64_t head, tail; /* each a position, which only rises, above the index of a slot */
    /* 1 + the tail's position at the latest such loss, until the graph is emptied. */
    uint64_t lost_at;
    uint64_t valid_from;
    struct mp_queue_slot {
        uint64_t filled; /* 1 + its position */
        struct mp_nesting nesting;
    } slots[MP_QUEUE_SLOTS];
    struct mp_graph graph;
};

/* Most of the room is kept for ends, whose loss costs the whole graph. Notes a refusal. */
bool mp_queue_admits_nesting(const struct mp_order_queue *queue);

/* Returns false, with a note, if there was no room. */
bool mp_queue_submit(struct mp_order_queue *queue, const struct mp_nesting *nesting);

/* At the end of the image. Notes it if anything stays behind. */
void mp_queue_flush(struct mp_order_queue *queue);
