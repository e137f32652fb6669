/* The analyses of this folder as text and as JSON. See docs/locks.md, slow-calls.md and top.md. */
#pragma once

#include "blame/findings.h"
#include "blame/locks.h"
#include "blame/slow.h"
#include "blame/stuck.h"
#include "render/json.h"

/* `most` limits the rows of each table; 0 shows all. */
void mp_locks_text(FILE *out, const struct mp_locks *locks, size_t most);
json_object *mp_locks_json(const struct mp_locks *locks);
/* What the figures leave out or only estimate, a sentence each. The caller frees them. */
mp_strings mp_locks_caveats(const struct mp_locks *locks);
/* Among the locks with at least that much waiting, or NULL. The caller frees it. */
char *mp_which_fix_pays(const struct mp_locks *locks, double least_wait_ns);

void mp_slow_text(FILE *out, const struct mp_slow *slow);
json_object *mp_slow_json(const struct mp_slow *slow);

/* These print nothing if there is nothing. */
void mp_deadlocks_text(FILE *out, const struct mp_stuck *stuck);
void mp_in_flight_text(FILE *out, const struct mp_stuck *stuck, size_t most);
/* Adds "in_flight", "deadlocks" and "deadlock_details" to a document. */
void mp_stuck_json(json_object *document, const struct mp_stuck *stuck);

/* The end of a report: calls in flight, deadlocks and findings. */
void mp_findings_text(FILE *out, const struct mp_findings *findings);
/* Adds "findings", and what mp_stuck_json() adds, to a document. */
void mp_findings_json(json_object *document, const struct mp_findings *findings);
