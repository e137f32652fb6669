/* The entry points that jemalloc, mimalloc and tcmalloc have beside the standard ones. */
#pragma once

#include "patterns/patterns.h"

/*
 * Returns 0 unless `name` is one. Among names of the same code, the lowest result marks the
 * plainest. `purpose` may be NULL.
 */
unsigned mp_allocator_entry(const char *name, struct mp_purpose *purpose);

/*
 * Whether it is one that shows an allocator to be there: a tc_new or an mi_free could be anything.
 */
bool mp_marks_an_allocator(const char *name);
