/* What @alloc and @lock make of an object's functions. */
#pragma once

#include "elf/select.h"

struct mp_default_sets {
    const char *setting;
    const struct mp_elf_object *object;
    const uint64_t *wrapped; /* as for mp_select() */
    bool has_allocator, wants_allocator;
    bool binds_itself; /* to the malloc or operator new that it exports */
};

struct mp_default_sets mp_default_sets_for(const char *setting, const struct mp_elf_object *object,
                                           const uint64_t wrapped[MP_CATALOG_SIZE]);

/*
 * Selects the function if they cover it, and settles how it stands to the wrappers. Returns false
 * if those count it already and cannot be led past a patch: it is another version of what they
 * call, or they have yet to find it.
 */
bool mp_apply_default_sets(const struct mp_default_sets *sets, struct mp_chosen *function);

/* Such a library holds nothing but its allocator. */
bool mp_is_allocator_library(const char *path);
