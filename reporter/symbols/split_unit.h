/*
 * The part of a unit that -gsplit-dwarf keeps in a .dwo file, or that dwp has packed. libdw reads
 * no packages before 0.191, and joins a .dwo to its skeleton only if it has opened the file itself.
 * So it is handed that part as a file of its own.
 */
#pragma once

#include "symbols/debug_files.h"
#include "symbols/dwarf_image.h"

struct mp_split_unit {
    Dwarf_Die root;
    struct mp_dwarf_image *image;
    Elf *dwo; /* NULL if it is from the package */
    /* Lists of ranges depend on the skeleton, so libdw cannot read them. This is what they take. */
    uint64_t base;
    struct mp_bytes entries, addresses, ranges;
    Dwarf_Half version;
    uint8_t address_size, offset_size;
};

/* The name of a skeleton's .dwo file. NULL if the unit is no skeleton. */
const char *mp_dwo_name(Dwarf_Die *unit);

/*
 * NULL if no package or .dwo file has the skeleton's other part. `*package` starts as NULL, and
 * keeps the object's package once that is found; elf_end() releases it.
 */
struct mp_split_unit *mp_split_unit_open(Dwarf_Die *skeleton, const struct mp_search *search,
                                         Elf **package);
void mp_split_unit_close(struct mp_split_unit *unit); /* accepts NULL */
