#pragma once

#include "symbols/symbolizer.h"

/* Whether a frame is the C++ or Rust standard library's, and so names nobody's own code. */
bool mp_frame_is_shim(const struct mp_named_frame *frame);

/* A wrapper is worth seeing past once it makes this share of a function's calls. */
#define MP_WRAPPER_SHARE 0.8

/* Guesses from the outermost name, well enough for advice: xmalloc, sqlite3MemMalloc,
 * uv_mutex_lock. */
bool mp_ends_in_wrapper(const struct mp_stack *stack);

/* A sentence on seeing past a wrapper in a run recorded at this depth. The caller frees it. */
char *mp_depth_advice(const char *wrapper, uint64_t depth);

/* The patterns are globs. `text` may be NULL. */
bool mp_matches_any(const char *text, const char *const *patterns, size_t count);
