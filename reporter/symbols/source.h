/* From an address to its place in the source, through DWARF. */
#pragma once

#include "symbols/debug_files.h"

#include <stddef.h>
#include <stdint.h>

struct mp_source_frame {
    /* Each may be NULL, and lives as long as the index. */
    const char *name, *linkage_name, *file;
    unsigned line;
    /* The .dwo file that is missing, and alone could tell whether the line is an inlined one. */
    const char *lacks;
};

enum { MP_DEEPEST_INLINING = 64 };

struct mp_source_index;

/* A NULL `dwarf` gives an empty index. Both must outlive it. */
struct mp_source_index *mp_source_index_new(Dwarf *dwarf, const struct mp_search *search);
void mp_source_index_free(struct mp_source_index *index); /* accepts NULL */

/*
 * The functions inlined at an address, innermost first, then the one that holds them. `start` is
 * that of the symbol round the address, or 0.
 */
size_t mp_source_frames(struct mp_source_index *index, uint64_t address, uint64_t start,
                        struct mp_source_frame frames[MP_DEEPEST_INLINING]);
