/* The numbers in a plan that depend on where the object and its thunk area lie. */
#pragma once

#include "elf/plan_format.h"

#include <stddef.h>

struct mp_fixups {
    struct mp_plan_fixup *items; /* for the owner to free() */
    size_t count, room;
    bool is_incomplete; /* then the plan cannot be moved */
};

/* Adds a fixup whose offset counts from `base`. */
void mp_add_fixup(struct mp_fixups *fixups, size_t base, struct mp_plan_fixup fixup);
