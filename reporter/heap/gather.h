/* What the files that build a struct mp_heap share. */
#pragma once

#include "heap/heap.h"

/* A normal estimate is further off once in 100. */
#define MP_HEAP_DEVIATIONS 2.6

/* figures.c. A record's figures, without its time. */
struct mp_heap_figures mp_figures_of_blocks(const struct mp_section *section,
                                            const struct mp_dump_blocks *blocks);
void mp_heap_figures_add(struct mp_heap_figures *to, const struct mp_heap_figures *more);
/* For when another process has the highest peak. */
void mp_heap_figures_drop_peak(struct mp_heap_figures *figures);

/* notes.c */
void mp_heap_add_notes(struct mp_heap *heap, const struct mp_section *section);
