/* Who holds the heap of the running processes, and who has added to it since the last snapshot. */
#pragma once

#include "heap/heap.h"
#include "render/json.h"

struct mp_recent_heap {
    struct mp_heap *now, *before; /* the second is NULL at first */
    double resident;              /* bytes; NAN if that of some process cannot be read */
    double window_ns;
};

/* Start from all zeros. For each snapshot: begin, add its sections, finish, and read. */
void mp_recent_heap_begin(struct mp_recent_heap *recent, struct mp_symbolizer *symbolizer,
                          double window_ns);
void mp_recent_heap_add(struct mp_recent_heap *recent, const struct mp_section *section);
void mp_recent_heap_finish(struct mp_recent_heap *recent);
void mp_recent_heap_release(struct mp_recent_heap *recent);

/* Prints nothing unless a running process has its heap measured. */
void mp_recent_heap_text(FILE *out, const struct mp_recent_heap *recent, size_t columns);
/* Adds "heap". */
void mp_recent_heap_json(json_object *document, const struct mp_recent_heap *recent);
