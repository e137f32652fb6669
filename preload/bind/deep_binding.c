#include "bind/deep_binding.h"

#include "arch_glibc.h"
#include "arch_relocations.h"
#include "base/text.h"
#include "bind/rebind.h"
#include "loader/dynamic.h"
#include "loader/scope.h"
#include "runtime/context.h"
#include "runtime/registry.h"
#include "wrap/late.h"

void __cxa_finalize(void *object);

/* Every object has a slot for it that is bound at once, so that slot shows where its search began.
 */
MP_EXPORT void __cxa_finalize(void *object)
{
    /* There is none if measure.so was opened for its regions, and then it alone calls this. */
    void (*next)(void *) = MP_NEXT(__cxa_finalize);
    if (next)
        next(object);
}

struct importer {
    const struct mp_loaded *object;
    const Elf64_Sym *symbols;
    const char *names;
    bool *is_deep;
};

static const char *name_of(const struct importer *importer, const Elf64_Rela *relocation)
{
    return importer->names + importer->symbols[ELF64_R_SYM(relocation->r_info)].st_name;
}

static uintptr_t look_for_sign(const Elf64_Rela *relocation, uintptr_t value, const void *context)
{
    (void)relocation;
    const struct importer *importer = context;
    *importer->is_deep |= value && value == (uintptr_t)mp_next[MP_PROBE___cxa_finalize];
    return value;
}

/* Only such a slot is sure to get the definition that a look-up by name finds. */
static bool asks_for_default_version(const struct importer *importer, const Elf64_Rela *relocation)
{
#ifdef MP_FIRST_VERSION
    uint32_t old = MP_FIRST_OLD;
    while (old < MP_NEXT_COUNT && !mp_equal(mp_next_symbol(old), name_of(importer, relocation)))
        old++;
    if (old == MP_NEXT_COUNT)
        return true;
    struct link_map map = mp_loaded_map(importer->object);
    const char *version = mp_needed_version(&map, ELF64_R_SYM(relocation->r_info));
    return version && !mp_equal(version, MP_FIRST_VERSION);
#else
    (void)importer, (void)relocation;
    return true;
#endif
}

/* A lazy slot still leads to the object's own PLT. Returns 0 if there is no telling. */
static uintptr_t destination_of(const struct importer *importer, const Elf64_Rela *relocation,
                                uintptr_t value)
{
    const struct mp_object *mapped = &importer->object->mapped;
    if (ELF64_R_TYPE(relocation->r_info) != MP_RELOCATION_CALL || !mp_object_holds(mapped, value))
        return value;
    return asks_for_default_version(importer, relocation)
               ? (uintptr_t)mp_find_in_local_scope(mapped->bias, name_of(importer, relocation))
               : 0;
}

static uintptr_t choose_wrapper(const Elf64_Rela *relocation, uintptr_t value, const void *context)
{
    const struct importer *importer = context;
    const char *name = name_of(importer, relocation);
    const struct link_map *own = mp_own_object();
    const Elf64_Sym *wrapper = mp_is_own_code(value) ? NULL : mp_dynamic_symbol(own, name);
    uint32_t index = wrapper && wrapper->st_value ? 0 : MP_FIRST_OLD;
    while (index < MP_FIRST_OLD && !mp_equal(mp_next_symbol(index), name))
        index++;
    if (index == MP_FIRST_OLD)
        return value;
    bool is_catalog = index < MP_CATALOG_SIZE;
    uintptr_t next = is_catalog ? mp_next_entry(index) : (uintptr_t)mp_next[index];
    /* With no function yet, a wrapper looks in its caller's own scope too. */
    if (!next || next == destination_of(importer, relocation, value))
        return own->l_addr + wrapper->st_value;
    if (is_catalog && mp_function_of(index)->listed)
        mp_note("shadowed",
                "%s was opened with RTLD_DEEPBIND and uses another allocator or other locks than "
                "the program; its calls to those are not counted unless they are named",
                mp_base_name(importer->object->mapped.path));
    return value;
}

void mp_wrap_deep_bindings(const struct mp_loaded *object)
{
    bool is_deep = false;
    struct importer importer = {object, mp_loaded_table(object, DT_SYMTAB),
                                mp_loaded_table(object, DT_STRTAB), &is_deep};
    mp_rebind(object, look_for_sign, &importer);
    if (is_deep)
        mp_rebind(object, choose_wrapper, &importer);
}
