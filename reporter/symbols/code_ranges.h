#pragma once

#include "symbols/ranges.h"
#include "symbols/split_unit.h"

/*
 * Adds the ranges of an entry's code, without values, and none that the linker has discarded.
 * `split` is the split unit that the entry is in, or NULL.
 */
void mp_add_code_ranges(mp_ranges *ranges, Dwarf_Die *entry, const struct mp_split_unit *split);
