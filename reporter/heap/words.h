/* The heap's figures for people. */
#pragma once

#include "common/units.h"
#include "heap/heap.h"

struct mp_heap_words {
    char text[96];
};

/* Bytes, blocks or time, as the measure has it. */
struct mp_shown mp_show_heap_value(double value, enum mp_heap_measure measure);
/* For a table: with "~" before an estimate, or "?" if it is smaller than its error. */
struct mp_heap_words mp_heap_in_cell(const struct mp_heap *heap, enum mp_memory_kind kind,
                                     const struct mp_heap_figures *figures,
                                     enum mp_heap_measure measure);
/* For a sentence: "8 MiB", or "~8.12 MiB ± 1.40 MiB". */
struct mp_heap_words mp_heap_in_words(const struct mp_heap *heap, enum mp_memory_kind kind,
                                      const struct mp_heap_figures *figures,
                                      enum mp_heap_measure measure);
