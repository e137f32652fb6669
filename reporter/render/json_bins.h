/* A whole distribution in JSON, for charts. */
#pragma once

#include "model/stats.h"
#include "render/json.h"

enum { MP_FINE_BINS = 32, MP_COARSE_BINS = 2 };

/* Adds a list of [mean nanoseconds, calls], rising, with `per_doubling` bins to a doubling. */
void mp_json_bins(json_object *parent, const char *key, const struct mp_stats *stats,
                  int per_doubling);
