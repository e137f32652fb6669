#pragma once

#include "model/live_state.h"

/*
 * For `ctl add`: binds these too, and marks their descriptors with `is_added`. Returns NULL, or why
 * not for the caller to free.
 */
char *mp_bind_in_process(const struct mp_found_state *state, const char *patterns);
