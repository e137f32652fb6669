/*
 * Which file a loaded object came from. The loader's name for it may since have lost its meaning.
 */
#pragma once

#include "loader/object.h"

#include <limits.h>

/* Whether the loader's name depends on the working folder or on a descriptor. */
bool mp_has_passing_name(const struct mp_object *object);

/*
 * The absolute path without links, or "/memfd:NAME". Returns false if the file has been removed or
 * replaced. Without /proc it makes do with the loader's name. Call it after mp_step_aside().
 */
bool mp_mapped_path(const struct mp_object *object, char path[PATH_MAX]);
