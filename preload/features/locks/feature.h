/* Locks: calls kept apart by their lock, holds, and the blame for waiting. */
#pragma once

#include "probe/features.h"

extern MP_HIDDEN const struct mp_feature mp_locks_feature;
