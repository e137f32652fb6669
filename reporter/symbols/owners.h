/* Whose code a frame is: the user's own, or something that only passes the user's calls on. */
#pragma once

#include "symbols/symbolizer.h"

/* For a command's options. Its `take` hands the value to mp_name_wrappers(). */
#define MP_WRAPPERS_OPTION(key)                                                              \
    {                                                                                        \
        "wrappers", key, "PATTERNS", 0, "Charge what these functions do to their callers", 0 \
    }

/* Adds to those of MONITORPROF_WRAPPERS, for all symbolizers. Exits if a pattern is malformed. */
void mp_name_wrappers(const char *patterns);

/* All that was given to it, to repeat in a command; or NULL. */
const char *mp_named_wrappers(void);

/* Exits if MONITORPROF_WRAPPERS is malformed. */
void mp_check_wrappers_variable(void);

enum mp_owner mp_frame_owner(const struct mp_named_frame *frame);

/*
 * The position of the first of these frames, innermost first, that is the user's own. If none is,
 * that of the first that is no shim, or else the last: its `owner` tells which. `count` is not 0.
 */
size_t mp_origin_among(const struct mp_named_frame *const *frames, size_t count);
