/* For how much of the recording each function was measured, after `ctl add` or `remove`. */
#pragma once

#include "model/profile.h"

/* Names the functions that were measured for only part of it. Empty if there are none. */
mp_strings mp_coverage_sentences(const struct mp_profile *profile);
