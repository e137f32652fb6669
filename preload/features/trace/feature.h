/* MONITORPROF_TRACE=all: from the rings to the trace file. */
#pragma once

#include "probe/features.h"

extern MP_HIDDEN const struct mp_feature mp_trace_feature;
