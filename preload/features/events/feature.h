/* MONITORPROF_EVENTS: counters read around each call. mp_events_plan() comes first. */
#pragma once

#include "probe/features.h"

extern MP_HIDDEN const struct mp_feature mp_events_feature;
