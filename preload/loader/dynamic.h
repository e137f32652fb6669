/*
 * Symbols of loaded objects, through PT_DYNAMIC. Unlike dlsym(), a look-up here never allocates and
 * leaves dlerror() alone.
 */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* The first entry with that tag as an address, or NULL. */
const void *mp_dynamic_address(const struct link_map *object, long tag);

/* Its value, or 0. */
size_t mp_dynamic_number(const struct link_map *object, long tag);

/* The object's definition of `name` in its default version, or NULL. */
const ElfW(Sym) * mp_dynamic_symbol(const struct link_map *object, const char *name);

/* The address of such a function, through its resolver if it has one, or NULL. */
void *mp_dynamic_function(const struct link_map *object, const char *name);

/* What a reference without a version gets: the first one, if the function is that old. */
#define MP_OLDEST_VERSION ""

/* The same in a version, which NULL leaves to the default. A definition without one serves all. */
void *mp_versioned_function(const struct link_map *object, const char *name, const char *version);

bool mp_imports(const struct link_map *object, const char *name);
bool mp_relocates_symbol(const struct link_map *object, uint32_t index);

/* The version that the object asks of its symbol number `index`, or NULL. */
const char *mp_needed_version(const struct link_map *object, uint32_t index);

void *mp_vdso_function(const char *name);

/* The program, which heads the list of objects, and measure.so in that list. */
const struct link_map *mp_first_object(void);
const struct link_map *mp_own_object(void);
