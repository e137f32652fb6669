/* One recorded object: finds the file that matches it, and reads its symbol table. */
#pragma once

#include "symbols/debug_files.h"
#include "symbols/dwarf_image.h"
#include "symbols/ranges.h"
#include "symbols/symbolizer.h"

#include <elfutils/libdwfl.h>

struct mp_object_file {
    char *path, *build_id;
    const char *name; /* the end of the path */
    struct mp_file_marks marks;
    struct mp_search search;
    char *problem; /* why the file, or a part of its DWARF, is not used: a sentence, or NULL */

    Dwfl *session;
    struct mp_dwarf_image *no_alternate;
    Dwfl_Module *module; /* NULL without a matching file */
    Dwarf_Addr bias;     /* libdwfl's address less the address as linked */
    bool symbols_read;
    mp_ranges code, data; /* their values are the symbols' names */
};

/* Never NULL: an object without a usable file has no symbols. */
struct mp_object_file *mp_object_file_open(struct mp_object_address in, const char *sysroot);
void mp_object_file_close(struct mp_object_file *object);

/* The function or the variable whose extent covers an address as linked, or NULL. */
const struct mp_range *mp_object_file_symbol(struct mp_object_file *object, uint64_t address,
                                             bool is_code);

/* The debug information, or NULL, and what to add to an address as linked to look it up there. */
Dwarf *mp_object_file_dwarf(struct mp_object_file *object, uint64_t *shift);
