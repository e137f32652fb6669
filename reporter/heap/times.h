/* Shares the time of a section's rows among its `blocks` records. */
#pragma once

#include "heap/heap.h"

struct mp_call_times;

/* Adds the section's calls to the heap's totals too. The result may be NULL, which is empty. */
struct mp_call_times *mp_call_times_new(struct mp_heap *heap, const struct mp_section *section);
void mp_call_times_share(struct mp_call_times *times, const struct mp_section *section,
                         const struct mp_dump_blocks *blocks, struct mp_heap_figures *figures);
void mp_call_times_free(struct mp_call_times *times);
