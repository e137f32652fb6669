/* Programs whose locks the default sets cannot see, and the set that would. */
#pragma once

#include "common/memory.h"
#include "dump/section.h"

/* Adds a bit to `missing` for each such set. */
void mp_look_for_missing_sets(unsigned *missing, const struct mp_section *section);

struct mp_missing_set {
    const char *name, *reason;
};

/* The next set of `*missing`, whose bit it clears; or NULL. */
const struct mp_missing_set *mp_next_missing_set(unsigned *missing);

/* What to tell the user. The caller frees it. */
char *mp_advise_set(const struct mp_missing_set *set);
