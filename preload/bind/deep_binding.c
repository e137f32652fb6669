#include "bind/deep_binding.h"

#include "base/text.h"
#include "bind/importer.h"
#include "bind/rebind.h"
#include "loader/dynamic.h"
#include "runtime/context.h"
#include "runtime/registry.h"
#include "wrap/late.h"

void __cxa_finalize(void *object);

/*
 * Every object has a slot for it that is bound at once, so that slot shows where its search began.
 */
MP_EXPORT void __cxa_finalize(void *object)
{
    /* There is none if measure.so was opened for its regions, and then it alone calls this. */
    void (*next)(void *) = MP_NEXT(__cxa_finalize);
    if (next)
        next(object);
}

static uintptr_t look_for_sign(const Elf64_Rela *relocation, uintptr_t value, const void *is_deep)
{
    (void)relocation;
    *(bool *)is_deep |= value && value == (uintptr_t)mp_next[MP_PROBE___cxa_finalize];
    return value;
}

static uintptr_t choose_wrapper(const Elf64_Rela *relocation, uintptr_t value, const void *context)
{
    const struct mp_importer *importer = context;
    const char *name = mp_imported_name(importer, relocation);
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
    if (!next || next == mp_destination_of(importer, relocation, value, true))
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
    struct mp_importer importer = mp_importer_of(object);
    mp_rebind(object, look_for_sign, &is_deep, MP_FOR_GOOD);
    if (is_deep)
        mp_rebind(object, choose_wrapper, &importer, MP_FOR_GOOD);
}
