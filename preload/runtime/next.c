#include "runtime/next.h"

#include "arch_glibc.h"
#include "base/text.h"
#include "loader/dynamic.h"
#include "loader/scope.h"
#include "visit/mailbox.h"

#include <dlfcn.h>

void *mp_next[MP_NEXT_COUNT];

static uintptr_t patched_entries[MP_CATALOG_SIZE];

const char *mp_next_symbol(uint32_t index)
{
#define AS_TEXT(symbol) #symbol,
    static const char *const others[] = {MP_HOOKS(AS_TEXT) MP_OLD_VERSIONS(AS_TEXT)};
    return index < MP_CATALOG_SIZE ? mp_catalog_symbol(index) : others[index - MP_CATALOG_SIZE];
}

const char *mp_next_version(uint32_t index)
{
#ifdef MP_FIRST_VERSION
    if (index >= MP_FIRST_OLD && index < MP_NEXT_COUNT)
        return MP_FIRST_VERSION;
#endif
    (void)index;
    return NULL;
}

bool mp_was_opened_by_visitor(void)
{
    const struct link_map *own = mp_own_object();
    return own && !mp_is_preloaded() && mp_find(own->l_name, MP_VISITOR_MARK);
}

bool mp_is_preloaded(void)
{
    const struct link_map *own = mp_own_object();
    for (const struct link_map *at = own ? own->l_next : NULL; at; at = at->l_next)
        if (mp_after(mp_base_name(at->l_name), "libc.so") ||
            mp_after(mp_base_name(at->l_name), "libc-2."))
            return true;
    return false;
}

static void *first_after(const struct link_map *before, const struct link_map *own,
                         const char *name)
{
    void *function = NULL;
    for (const struct link_map *at = before ? before->l_next : NULL; at && !function;
         at = at->l_next)
        function = at == own ? NULL : mp_dynamic_function(at, name);
    return function;
}

void *mp_first_after_us(const char *name)
{
    const struct link_map *own = mp_own_object();
    return first_after(mp_was_opened_by_visitor() ? mp_first_object() : own, own, name);
}

void mp_find_next_functions(void)
{
    if (mp_was_opened_by_visitor()) {
        for (uint32_t index = 0; index < MP_NEXT_COUNT; index++)
            mp_next[index] = mp_find_in_global_scope(mp_first_object()->l_next,
                                                     mp_next_symbol(index), mp_next_version(index));
        return;
    }
    if (!mp_is_preloaded())
        return;
    const struct link_map *own = mp_own_object();
    /* Asked for a name that is not there, dlsym() would allocate a message and set dlerror(). */
    for (uint32_t index = 0; index < MP_FIRST_OLD; index++)
        if (first_after(own, own, mp_next_symbol(index)))
            mp_next[index] = dlsym(RTLD_NEXT, mp_next_symbol(index));
#ifdef MP_FIRST_VERSION
    for (uint32_t index = MP_FIRST_OLD; index < MP_NEXT_COUNT; index++)
        mp_next[index] = dlvsym(RTLD_NEXT, mp_next_symbol(index), MP_FIRST_VERSION);
#endif
}

bool mp_glibc_lacks(uint32_t index)
{
    /* The C++ library may yet be opened. */
    return !mp_next[index] && !mp_after(mp_next_symbol(index), "_Z");
}

void mp_next_replace(uintptr_t entry, uintptr_t resume)
{
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++) {
        if (mp_next[probe] == (void *)entry) {
            patched_entries[probe] = entry;
            mp_store(&mp_next[probe], (void *)resume);
        }
    }
}

void mp_next_restore(void)
{
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++) {
        mp_store(&mp_next[probe], (void *)mp_next_entry(probe));
        patched_entries[probe] = 0;
    }
}

uintptr_t mp_next_entry(uint32_t probe)
{
    return patched_entries[probe] ? patched_entries[probe] : (uintptr_t)mp_next[probe];
}
