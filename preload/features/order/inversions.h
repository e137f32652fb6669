/* The cycles that have been found, as the live state keeps them. */
#pragma once

#include "features/order/graph.h"

/* False if the edge from this end is in a sure inversion already, or no more can be kept. */
bool mp_is_worth_a_search(struct mp_graph *graph, uint32_t end);

/* Keeps the cycle in the graph's `path`. */
void mp_report_inversion(struct mp_graph *graph, uint32_t length);

/* A lock that one thread takes and another releases is a signal, and has no place in the order. */
void mp_note_handover(uint64_t address);
bool mp_is_handed_over(uint64_t address);
void mp_forget_handovers(void);
