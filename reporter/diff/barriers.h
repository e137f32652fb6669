/* How the waiting at each barrier changed, and who came last on each side. */
#pragma once

#include "diff/diff.h"

/* Fills in diff->barriers. Returns how many of them are large enough to be tested. */
size_t mp_diff_add_barriers(struct mp_diff *diff);
/* `level` is each one's share of the false alarms. Puts real changes first, then notable ones. */
void mp_diff_judge_barriers(struct mp_diff *diff, double threshold, double level);

/* `most` limits the barriers; 0 shows all. Prints nothing if none is notable. */
void mp_diff_barriers_print(struct mp_prose prose, const struct mp_diff *diff, size_t most);
/* Adds "barriers". */
void mp_diff_barriers_json(json_object *document, const struct mp_diff *diff);
