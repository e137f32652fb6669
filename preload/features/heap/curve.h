/* Live bytes over time, beside the resident set. */
#pragma once

#include "runtime/context.h"

MP_COLD void mp_add_point(uint64_t now);

static inline void mp_extend_curve(uint64_t now)
{
    if (mp_unlikely(now >= mp_load(&mp_state->heap.point_due)))
        mp_add_point(now);
}

extern MP_HIDDEN uint64_t mp_page_size;

void mp_start_curve(void);
void mp_end_curve(void);
