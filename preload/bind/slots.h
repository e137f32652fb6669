/*
 * Finds the words that hold a function's address from before it was bound, and gives them its
 * thunk. For a function without a patch that must be all of them, or pointers to it would differ.
 */
#pragma once

#include "bind/loaded.h"

/* Whether threads may have copies of a function's address that mp_slots_rewrite() cannot find. */
bool mp_slots_are_out_of_reach(const struct mp_loaded *definer,
                               const struct mp_plan_function *function);

/* For the functions of these objects' plans that have a thunk. */
void mp_slots_rewrite(struct mp_loaded *const *objects, size_t count, const char *reply);
