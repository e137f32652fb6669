/* Timing the probes around functions that do nothing, on the calling thread. */
#pragma once

#include "profile/costs.h"

#include <stdbool.h>

/* What the plainest call costs. The other kinds are guessed from it, to keep the start short. */
void mp_price_roughly(struct mp_cost costs[MP_COST_KINDS]);

/* Leaves the kinds alone that the process has no calls of. */
void mp_price_each_kind(struct mp_cost costs[MP_COST_KINDS]);

void mp_make_empty_call(bool through_stub);
