#pragma once

#include "elf/tables.h"

/*
 * Which of `state`, a mask as in mp_arch_state, the code from `address` on may read before it has
 * written it. Follows direct branches, and jumps through `tables` unless that is NULL. Gives up
 * after `steps` instructions.
 */
uint64_t mp_live_at(const struct mp_elf_object *object, const struct mp_tables *tables,
                    uint64_t address, uint64_t state, unsigned steps);
