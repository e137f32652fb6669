/* What the readers of DWARF's entries share. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

enum { MP_DEEPEST_SCOPE = 256 };

static inline bool mp_is_block(int tag)
{
    return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static inline Elf *mp_elf_of(Dwarf_Die *entry)
{
    return dwarf_getelf(dwarf_cu_getdwarf(entry->cu));
}

/* These also look in the entry's declaration, and give NULL or 0 if neither has the attribute. */
static inline const char *mp_string_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static inline uint64_t mp_number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) ? 0 : number;
}
