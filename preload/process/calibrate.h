/* Keeping mp_state.costs true: what the probes cost changes with the machine's load and speed. */
#pragma once

#include "probe/features.h"

/* At the start of a process or a visit. */
void mp_calibrate(void);

/* For a forked child. */
void mp_inherit_calibration(const struct mp_state *parent);

/* Calibrates again from time to time, on threads whose calls are many. */
extern const struct mp_feature mp_calibration_feature;
