#pragma once

#include "elf/object.h"

/*
 * Which of `state`, a mask as in mp_arch_state, the code from `address` on may read before it has
 * written it. Follows direct branches, and gives up after `steps` instructions.
 */
uint64_t mp_live_at(const struct mp_elf_object *object, uint64_t address, uint64_t state,
                    unsigned steps);
