/*
 * Other tools' formats. See docs/export.md. These exit with status 2 if they cannot do their job.
 */
#pragma once

#include "export/call_log.h"
#include "heap/heap.h"
#include "model/profile.h"

#include <stdio.h>

/* These two need the profile's breakdown by caller. */
void mp_export_pprof(FILE *out, const struct mp_profile *profile, const struct mp_heap *heap);
void mp_export_folded(FILE *out, const struct mp_profile *profile, bool by_calls);

void mp_export_hgrm(FILE *out, const struct mp_distribution *time);

/* What is wrong with a "name=value" label of the user's, or NULL. */
const char *mp_label_problem(const char *label, const mp_strings *earlier);
void mp_export_openmetrics(FILE *out, const struct mp_profile *profile, const mp_strings *labels);

/* These write the logged calls of the profile's functions. */
void mp_export_chrome(FILE *out, const struct mp_profile *profile, struct mp_call_log *log);
void mp_export_cycles(FILE *out, const struct mp_profile *profile, struct mp_call_log *log);
