/* The calls of libc's functions that its headers, or compilers, turn into something else. */
#pragma once

#include "elf/object.h"

struct mp_substitution {
    const char *name;
    const char *others[4]; /* what is called instead; none if the call is inlined */
    bool is_rare;          /* so it is only likely where `name` is not imported at all */
};

/* Ends with one that has no name. */
extern const struct mp_substitution mp_substitutions[];

/* The name under which the object imports a function of libc, or NULL if it does not. */
const char *mp_imported_as(const struct mp_elf_object *object, const char *name);
