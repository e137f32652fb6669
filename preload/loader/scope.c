#include "loader/scope.h"

#include "base/text.h"
#include "loader/dynamic.h"

enum { LARGEST_SCOPE = 256 };

/* Its users hold the loader's lock. */
static struct scope {
    const struct link_map *objects[LARGEST_SCOPE];
    size_t count;
} scope;

static const char *dynamic_text(const struct link_map *object, const ElfW(Dyn) * entry)
{
    return (const char *)mp_dynamic_address(object, DT_STRTAB) + entry->d_un.d_val;
}

static bool answers_to(const struct link_map *object, const char *needed)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_SONAME && mp_equal(dynamic_text(object, entry), needed))
            return true;
    return mp_equal(mp_base_name(object->l_name), mp_base_name(needed));
}

static bool in_scope(const struct link_map *object)
{
    for (size_t i = 0; i < scope.count; i++)
        if (scope.objects[i] == object)
            return true;
    return false;
}

static void add_needed(const char *needed)
{
    const struct link_map *object = mp_first_object();
    while (object && !answers_to(object, needed))
        object = object->l_next;
    if (object && !in_scope(object) && scope.count < LARGEST_SCOPE)
        scope.objects[scope.count++] = object;
}

static void gather_scope(const struct link_map *root)
{
    scope.objects[0] = root;
    scope.count = 1;
    for (size_t i = 0; i < scope.count; i++) {
        const struct link_map *object = scope.objects[i];
        for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == DT_NEEDED)
                add_needed(dynamic_text(object, entry));
    }
}

static bool needs(const struct link_map *object, const struct link_map *dependency)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && answers_to(dependency, dynamic_text(object, entry)))
            return true;
    return false;
}

/* Whatever brought an object in stands before it in the list. */
static const struct link_map *root_of(const struct link_map *object)
{
    for (const struct link_map *at = object->l_prev; at; at = at->l_prev)
        if (needs(at, object))
            object = at;
    return object;
}

void *mp_find_in_local_scope(uintptr_t bias, const char *name, const char *version)
{
    const struct link_map *own = mp_own_object(), *object = mp_first_object();
    while (object && object->l_addr != bias)
        object = object->l_next;
    if (!object)
        return NULL;
    gather_scope(root_of(object));
    void *function = NULL;
    for (size_t i = 0; i < scope.count && !function; i++)
        if (scope.objects[i] != own && scope.objects[i] != mp_first_object())
            function = mp_versioned_function(scope.objects[i], name, version);
    return function;
}

static bool is_needed_by_earlier(const struct link_map *object)
{
    const struct link_map *earlier = object->l_prev;
    while (earlier && !needs(earlier, object))
        earlier = earlier->l_prev;
    return earlier;
}

/* Preloaded objects come before the loader, and the first that was opened is needed by none. */
const struct link_map *mp_last_initial_object(void)
{
    static const struct link_map *last;
    if (last)
        return last;
    const struct link_map *object = mp_first_object();
    while (object->l_next && object->l_addr != _r_debug.r_ldbase)
        object = object->l_next;
    while (object->l_next && is_needed_by_earlier(object->l_next))
        object = object->l_next;
    return last = object;
}

void *mp_find_in_global_scope(const struct link_map *first, const char *name, const char *version)
{
    const struct link_map *end = mp_last_initial_object()->l_next;
    void *function = NULL;
    for (const struct link_map *at = first; at != end && !function; at = at->l_next)
        if (at->l_ld != _DYNAMIC)
            function = mp_versioned_function(at, name, version);
    return function;
}
