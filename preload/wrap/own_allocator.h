#pragma once

#include "loader/object.h"

/*
 * Whether the object holds allocation functions that are selected, and that the wrappers do not
 * see: an allocator's own entry points, or a malloc or operator new that is linked in. This spares
 * all other programs the planner.
 */
bool mp_has_own_allocator(const struct mp_object *object);

/* For the object in which a wrapper has found its function late, perhaps after it was patched. */
void mp_note_shared_allocator(const struct mp_object *object);
