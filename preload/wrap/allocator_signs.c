#include "wrap/allocator_signs.h"

#include "base/compiler.h"
#include "base/text.h"
#include "loader/dynamic.h"

static bool has_segment(const struct mp_object *object, unsigned type, unsigned flags)
{
    for (size_t i = 0; i < object->header_count; i++)
        if (object->headers[i].p_type == type && object->headers[i].p_flags == flags)
            return true;
    return false;
}

static bool holds_text(const struct mp_object *object, const char *text)
{
    unsigned constants = has_segment(object, PT_LOAD, PF_R) ? PF_R : PF_R | PF_X;
    size_t length = mp_length(text);
    for (size_t i = 0; i < object->header_count; i++) {
        const ElfW(Phdr) *segment = &object->headers[i];
        if (segment->p_type != PT_LOAD || segment->p_flags != constants)
            continue;
        const char *at = (const char *)(object->bias + segment->p_vaddr);
        for (size_t left = segment->p_filesz; left >= length; left--, at++)
            if (*at == *text && mp_after(at, text))
                return true;
    }
    return false;
}

/* What they all need, and some imports of each, spare nearly every object the search. */
const char *mp_allocator_by_messages(const struct mp_object *object, const struct link_map *map,
                                     bool is_program)
{
    static const struct {
        const char *name, *message, *imports[2];
    } known[] = {{"jemalloc", "<jemalloc>", {"sbrk", "sched_getcpu"}},
                 {"tcmalloc", "TCMALLOC_", {"__sbrk", "syscall"}},
                 {"tcmalloc", "TCMALLOC_", {"sbrk", "fstatfs"}},
                 {"mimalloc", "mimalloc: ", {"getrusage", "syscall"}}};
    /* The other models of thread-local variables would allocate. */
    bool has_static_tls = is_program ? has_segment(object, PT_TLS, PF_R)
                                     : mp_dynamic_number(map, DT_FLAGS) & DF_STATIC_TLS;
    if (!has_static_tls || !mp_imports(map, "madvise") || !mp_imports(map, "pthread_key_create"))
        return NULL;
    for (size_t i = 0; i < MP_COUNT(known); i++)
        if (mp_imports(map, known[i].imports[0]) && mp_imports(map, known[i].imports[1]) &&
            holds_text(object, known[i].message))
            return known[i].name;
    return NULL;
}
