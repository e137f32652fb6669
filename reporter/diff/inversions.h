/* The inversions of the lock order that one side of a diff has and the other lacks. */
#pragma once

#include "diff/diff.h"

/* Prints nothing unless a side has one. */
void mp_diff_inversions_print(struct mp_prose prose, const struct mp_diff *diff);
/* Adds "lock_order". */
void mp_diff_inversions_json(json_object *document, const struct mp_diff *diff);
