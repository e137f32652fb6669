/* The measured calls inside a slow one. */
#pragma once

#include "profile/state.h"

/*
 * Copies the longest that the ring still has, for `outer`, which has just been pushed. Like
 * `call->duration`, their starts and durations leave out the recorder's own time.
 */
void mp_copy_inner_calls(const struct mp_thread *thread, const struct mp_record *outer,
                         struct mp_slow_call *call);
