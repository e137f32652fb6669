#pragma once

#include "remote/target.h"

/* Whether the process could open this file by the same path. */
bool mp_is_in_reach(const struct mp_target *target, const char *path);
