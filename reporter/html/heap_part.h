/* The heap on the report's page. */
#pragma once

#include "heap/heap.h"
#include "render/json.h"

/* Its JSON, with the greatest lines by each figure, and flame graphs in place of its sites. */
json_object *mp_heap_for_page(const struct mp_heap *heap);
