/* A finished heap as JSON and as text. */
#pragma once

#include "heap/heap.h"
#include "render/json.h"

/* The document of docs/json.md, with the first `most` sites and lines; 0 for all. */
json_object *mp_heap_json(const struct mp_heap *heap, size_t most);
/* Parts of it: these add "notes", and "caller" and "site". */
void mp_heap_notes_json(json_object *document, const struct mp_heap *heap);
void mp_heap_name_json(json_object *object, const struct mp_heap_place *place);

struct mp_heap_text_options {
    enum mp_heap_measure order; /* that the heap has been sorted in */
    size_t most;                /* rows of each table; 0 for all */
    bool adds_leaders;          /* and the line that leads each other column */
    bool stacks;                /* whole, in place of the first few in brief */
};

void mp_heap_text(FILE *out, const struct mp_heap *heap,
                  const struct mp_heap_text_options *options);
/* A part of it: the curves, and what they show. */
void mp_heap_trend_text(FILE *out, const struct mp_heap *heap);
