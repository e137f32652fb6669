/* The code that other code gets to by an indirect jump: a switch, or a computed goto. */
#pragma once

#include "elf/plan.h"

/*
 * Fills in the plan's `tables`, and `inbound.is_label` and `inbound.taken_at` of its functions.
 * Returns false if memory runs out.
 */
bool mp_find_labels(struct mp_plan *plan);

/* Whether it is neither called directly nor exported, so that it may be a part of a function. */
bool mp_is_hidden(const struct mp_chosen *function);
