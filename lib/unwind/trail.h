/*
 * The words of the stack that a walk depended on. A later walk from the same instruction and stack
 * pointer would go the same way if they are all still there, and checking them takes a tenth of
 * the time.
 */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum { MP_TRAIL_WORDS = 128 };

struct mp_trail {
    uintptr_t sp; /* 0 if the walk depended on anything else */
    uintptr_t fp; /* at the start, or 0 if the walk did not depend on that */
    uint64_t generation;
    uint32_t count;
    uint32_t offsets[MP_TRAIL_WORDS];
    uint64_t words[MP_TRAIL_WORDS];
};

/* It stops at the first difference, so it reads nothing that a walk would not. */
MP_INLINE bool mp_trail_holds(const struct mp_trail *trail, uintptr_t sp, uintptr_t fp,
                              uint64_t generation)
{
    if (trail->sp != sp || (trail->fp && trail->fp != fp) || trail->generation != generation)
        return false;
    for (uint32_t i = 0; i < trail->count; i++)
        if (*(const uint64_t *)(sp + trail->offsets[i]) != trail->words[i])
            return false;
    return true;
}
