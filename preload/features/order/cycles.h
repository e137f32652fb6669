#pragma once

#include "features/order/graph.h"

/* For each outer lock of a new arc, reports the shortest cycle through it that could deadlock. */
void mp_find_cycles(struct mp_graph *graph, const struct mp_arc *arc);
