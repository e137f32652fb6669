#include "bind/importer.h"

#include "arch_relocations.h"
#include "loader/dynamic.h"
#include "loader/scope.h"

uintptr_t mp_destination_of(const struct mp_importer *importer, const Elf64_Rela *relocation,
                            uintptr_t value, bool is_deep)
{
    const struct mp_object *mapped = &importer->object->mapped;
    /* A lazy slot still leads to the object's own PLT. */
    if (ELF64_R_TYPE(relocation->r_info) != MP_RELOCATION_CALL || !mp_object_holds(mapped, value))
        return value;
    uint32_t index = ELF64_R_SYM(relocation->r_info);
    const Elf64_Sym *symbol = &importer->symbols[index];
    if (symbol->st_shndx != SHN_UNDEF && value == mapped->bias + symbol->st_value)
        return value;
    struct link_map map = mp_loaded_map(importer->object);
    const char *name = mp_imported_name(importer, relocation);
    const char *version = mp_needed_version(&map, index);
    if (!version && symbol->st_shndx == SHN_UNDEF)
        version = MP_OLDEST_VERSION;
    void *function = is_deep ? NULL : mp_find_in_global_scope(mp_first_object(), name, version);
    return (uintptr_t)(function ? function : mp_find_in_local_scope(mapped->bias, name, version));
}
