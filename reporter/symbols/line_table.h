/*
 * A unit's line table, sequence by sequence. libdw sorts all rows together, which mixes those of
 * discarded and folded functions with those of the code that is really there.
 */
#pragma once

#include "symbols/ranges.h"
#include "symbols/sections.h"

struct mp_source_line {
    uint32_t file, line; /* the file's index in the table; line 0 is none */
};

struct mp_line_table {
    mp_ranges sequences;
};

/* `table` starts at the table's header. */
struct mp_line_table mp_line_table_read(struct mp_bytes table);
void mp_line_table_free(struct mp_line_table *table);

/*
 * The line at an address. Folded functions each have one there: this is that of the function which
 * starts at `start` and is declared at `declared`.
 */
struct mp_source_line mp_line_at(const struct mp_line_table *table, uint64_t address,
                                 uint64_t start, struct mp_source_line declared);
