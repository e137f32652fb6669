/*
 * An allocator or a lock function may jump to a helper that prepares something, and then jumps back
 * to its start: glibc's free() does, once in each thread. That is the same call, trying again.
 */
#pragma once

#include "elf/body.h"

/* Fills in up to `most` such jumps back, and returns how many. */
size_t mp_find_restarts(const struct mp_body *body, struct mp_instruction *jumps, size_t most);
