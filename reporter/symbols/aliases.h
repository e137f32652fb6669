/* Several symbols at one address: names of one function, or functions that were folded into one. */
#pragma once

#include "symbols/ranges.h"
#include "symbols/source.h"
#include "symbols/symbolizer.h"

/* In both, `symbol` is the one that mp_ranges_find() gave among `code`. */

/* False if the source's lines are those of another function at the same address. */
bool mp_symbol_names(const mp_ranges *code, const struct mp_range *symbol,
                     const struct mp_source_frame *source);

/* The symbol of another function that was folded with the one that is shown, or NULL. */
const char *mp_folded_with(const mp_ranges *code, const struct mp_range *symbol,
                           const struct mp_named_frame *shown);
