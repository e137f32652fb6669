/* How the waiting for each lock, its most gain and its busy share changed. */
#pragma once

#include "diff/diff.h"

/* Fills in diff->locks. Returns how many of them are large enough to be tested. */
size_t mp_diff_add_locks(struct mp_diff *diff, bool measured_alike);
/* `level` is each lock's share of the false alarms. */
void mp_diff_judge_locks(struct mp_diff *diff, double threshold, double level);
/* Puts real changes first, then the rest by how far their waiting moved. */
void mp_diff_sort_locks(struct mp_diff *diff);

bool mp_lock_has_changed(const struct mp_lock_row *row);
/* "worse", "better", "mixed", "within noise", "unknown" or "not measured". */
const char *mp_lock_verdict(const struct mp_lock_row *row);

/* As in a rule: "lock-wait". */
const char *mp_lock_measure_name(enum mp_lock_measure measure);
struct mp_shown mp_show_lock_measure(enum mp_lock_measure measure, double value);

/* `most` limits the locks; 0 shows all. Prints nothing if none is notable. */
void mp_diff_locks_print(struct mp_prose prose, const struct mp_diff *diff, size_t most);
/* Adds "locks". */
void mp_diff_locks_json(json_object *document, const struct mp_diff *diff);
