/* Calls over time. A cell keeps its present interval itself, so calls share nothing. */
#pragma once

#include "runtime/context.h"

/* Hands the cell's finished interval to its function's timeline, and starts the one of `now`. */
void mp_timeline_advance(struct mp_cell *cell, uint64_t now);
