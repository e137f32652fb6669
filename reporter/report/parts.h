/* The parts of the report that have files of their own. Each is silent if it has nothing to say. */
#pragma once

#include "report/report.h"

/* A time that is this share of another is not worth showing beside it. */
#define MP_NEARLY_ALL 0.99

/* events.c */
void mp_events_text(FILE *out, const struct mp_profile *profile);
void mp_events_json(json_object *object, const struct mp_stats *stats);

/* ranks.c */
void mp_untimed_text(FILE *out, const struct mp_profile *profile);
void mp_untimed_json(json_object *document, const struct mp_profile *profile);
void mp_ranks_text(FILE *out, const struct mp_profile *profile);
void mp_ranks_json(json_object *document, const struct mp_profile *profile);

/* measuring.c: why a table that has net times lacks them in some rows, or NULL. */
const char *mp_why_some_lack_net(const struct mp_profile *profile);

/* remarks.c: which processes these are, and what the reader must know to read the numbers right. */
void mp_processes_text(FILE *out, const struct mp_profile *profile);
/* `any_unsure` is whether the tables have a figure that is marked as such. */
void mp_remarks_text(FILE *out, const struct mp_profile *profile, bool any_unsure);

/* text.c: the object that every called function is in, or NULL if there are several. */
const char *mp_only_object(const struct mp_profile *profile);
