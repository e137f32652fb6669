/* Where the loader would find a function. `version` is as for mp_versioned_function(). */
#pragma once

#include <link.h>
#include <stdint.h>

/*
 * Looks a function up as the loader would for the object loaded at `bias`, had it found none in the
 * global scope: breadth first through the library whose dlopen() brought that object in. Leaves
 * measure.so out. The list of objects must be still. Returns NULL if there is none.
 */
void *mp_find_in_local_scope(uintptr_t bias, const char *name, const char *version);

/* The same among the objects that the program started with, from `first` on. */
void *mp_find_in_global_scope(const struct link_map *first, const char *name, const char *version);

/* The last of those in the list. None of them is ever unloaded. */
const struct link_map *mp_last_initial_object(void);
