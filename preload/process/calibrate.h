#pragma once

#include "profile/state.h"

/* Measures what the probe reads for an empty function, and what it adds to a call. */
void mp_calibrate(void);

/* For a forked child. */
void mp_inherit_calibration(const struct mp_state *parent);
