#pragma once

#include "model/profile.h"

/* Sets each function's `qualifier`, and adds to `readable` what its object does not tell. */
void mp_tell_namesakes_apart(struct mp_profile *profile);
