/* Slow calls: the slowest of each function, with their stacks and causes. */
#pragma once

#include "probe/features.h"

extern MP_HIDDEN const struct mp_feature mp_slow_feature;
