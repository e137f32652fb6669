/* Presents sections that lie anywhere in memory to libdw as one file, without copying them. */
#pragma once

#include "symbols/sections.h"

#include <elfutils/libdw.h>

enum { MP_MOST_IMAGE_SECTIONS = 5 };

struct mp_dwarf_image {
    Dwarf *dwarf; /* NULL if libdw finds nothing to read */
    Elf *elf;
    /* The file. Its sections are empty until they are pointed at their bytes. */
    Elf64_Ehdr header;
    Elf64_Shdr none, names, sections[MP_MOST_IMAGE_SECTIONS];
    char text[MP_MOST_IMAGE_SECTIONS * 32];
};

/* The names are without ".debug_". The bytes must outlive the image. */
struct mp_dwarf_image *mp_dwarf_image_new(const char *const *names, const struct mp_bytes *bytes,
                                          size_t count);
void mp_dwarf_image_free(struct mp_dwarf_image *image); /* accepts NULL */
