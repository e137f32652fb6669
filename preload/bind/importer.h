/* An object's slots, and where the loader leads them. Its lock must be held. */
#pragma once

#include "bind/loaded.h"

struct mp_importer {
    const struct mp_loaded *object;
    const Elf64_Sym *symbols;
    const char *names;
};

static inline struct mp_importer mp_importer_of(const struct mp_loaded *object)
{
    return (struct mp_importer){object, mp_loaded_table(object, DT_SYMTAB),
                                mp_loaded_table(object, DT_STRTAB)};
}

static inline const char *mp_imported_name(const struct mp_importer *importer,
                                           const Elf64_Rela *relocation)
{
    return importer->names + importer->symbols[ELF64_R_SYM(relocation->r_info)].st_name;
}

/*
 * The function behind a slot that holds `value`, or for a lazy one that which the loader will find:
 * among the program's own objects first, unless the importer `is_deep`. 0 if there is no telling.
 */
uintptr_t mp_destination_of(const struct mp_importer *importer, const Elf64_Rela *relocation,
                            uintptr_t value, bool is_deep);
