/* A finished heap as JSON and as text. */
#pragma once

#include "heap/heap.h"
#include "render/json.h"

/* The document of docs/json.md, with the first `most` sites and lines; 0 for all. */
json_object *mp_heap_json(const struct mp_heap *heap, size_t most);
