/* A finished profile as text, JSON or CSV. */
#pragma once

#include "model/profile.h"
#include "render/json.h"

/* All zeros gives the default report. Breakdowns follow the profile's options. */
struct mp_report_options {
    bool histogram;
    size_t most_rows; /* of each breakdown in text; 0 for all */
    /* May add to the JSON of the profile's function with this index. */
    void (*extend)(const void *context, json_object *entry, size_t index);
    const void *context;
};

void mp_report_text(FILE *out, const struct mp_profile *profile,
                    const struct mp_report_options *options);
void mp_report_csv(FILE *out, const struct mp_profile *profile,
                   const struct mp_report_options *options);
/* The document of docs/json.md, for the caller to add to and to print. */
json_object *mp_report_json(const struct mp_profile *profile,
                            const struct mp_report_options *options);

/* Why there are no times, for stats that have none. */
const char *mp_why_untimed(const struct mp_stats *stats);

/* What was not measured, and the processes' notes, as sentences for a reader. */
mp_strings mp_caveats(const struct mp_profile *profile);

/* What the probe and sampling did to the figures, likewise. */
mp_strings mp_measuring_sentences(const struct mp_profile *profile);
/* A sentence to free if measuring took more than a tenth of the run, or else NULL. */
char *mp_overhead_advice(const struct mp_profile *profile);

/* Adds calls, timed, total_ns, the percentiles and events to a JSON object. */
void mp_json_stats(json_object *object, const struct mp_stats *stats);
