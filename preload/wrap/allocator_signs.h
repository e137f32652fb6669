#pragma once

#include "loader/object.h"

/* The name of an allocator that a stripped object seems to hold, going by its messages; or NULL. */
const char *mp_allocator_by_messages(const struct mp_object *object, const struct link_map *map,
                                     bool is_program);
