#include "profile/parts.h"

const struct mp_part *const mp_parts[] = {
    &mp_trace_part, &mp_locks_part, &mp_order_part,   &mp_events_part,
    &mp_slow_part,  &mp_heap_part,  &mp_origins_part, NULL};
