#include "bind/loaded.h"

#include "base/compiler.h"
#include "base/sys.h"
#include "base/text.h"
#include "bind/got.h"
#include "bind/journal.h"
#include "bind/redirects.h"
#include "loader/dynamic.h"
#include "runtime/registry.h"

#include <sys/auxv.h>

struct mp_loaded mp_loaded[MP_MOST_LOADED];
size_t mp_loaded_count;

static bool is_listed[MP_MOST_LOADED];
static uint64_t arrivals;
/* An object that has been passed over is running, so it must not be taken for new later. */
static bool is_full;

/* The loader's list as it was last seen. Unless objects are removed, it only grows at its end. */
static struct listing {
    uint64_t additions, removals;
    size_t length;
} seen;

const Elf64_Phdr *mp_loaded_segment(const struct mp_loaded *object, unsigned type,
                                    uintptr_t address)
{
    for (size_t i = 0; i < object->mapped.header_count; i++) {
        const Elf64_Phdr *segment = &object->mapped.headers[i];
        if (segment->p_type == type &&
            (!address || address - object->mapped.bias - segment->p_vaddr < segment->p_memsz))
            return segment;
    }
    return NULL;
}

struct link_map mp_loaded_map(const struct mp_loaded *object)
{
    const Elf64_Phdr *segment = mp_loaded_segment(object, PT_DYNAMIC, 0);
    uintptr_t bias = object->mapped.bias;
    return (struct link_map){.l_addr = bias,
                             .l_ld = segment ? (void *)(bias + segment->p_vaddr) : NULL};
}

uintptr_t mp_loaded_dynamic(const struct mp_loaded *object, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = mp_loaded_map(object).l_ld; entry && entry->d_tag != DT_NULL;
         entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

void *mp_loaded_table(const struct mp_loaded *object, Elf64_Sxword tag)
{
    struct link_map map = mp_loaded_map(object);
    return (void *)mp_dynamic_address(&map, tag);
}

bool mp_loaded_holds(const struct mp_loaded *object, uintptr_t address, const void *bytes,
                     size_t size)
{
    const Elf64_Phdr *segment = mp_loaded_segment(object, PT_LOAD, address);
    if (!segment || !(segment->p_flags & PF_R) ||
        mp_loaded_segment(object, PT_LOAD, address + size - 1) != segment)
        return false;
    for (size_t i = 0; i < size; i++)
        if (((const uint8_t *)address)[i] != ((const uint8_t *)bytes)[i])
            return false;
    return true;
}

struct mp_loaded *mp_loaded_at(uintptr_t address)
{
    /* Searches mostly come in the order of the list, or stay with one object. */
    static size_t last;
    size_t count = mp_loaded_count;
    for (size_t n = 0, i = mp_load(&last); n < count; n++, i++) {
        i = i < count ? i : 0;
        struct mp_loaded *object = &mp_loaded[i];
        /* The headers of any other may have been unmapped since the last refresh. */
        if (object->in_use && address >= object->mapped.start && address < object->mapped.end &&
            (!object->may_have_holes || mp_object_holds(&object->mapped, address))) {
            mp_store(&last, i);
            return object;
        }
    }
    return NULL;
}

static void forget(struct mp_loaded *object)
{
    mp_got_forget(object);
    mp_forget_redirects(&object->mapped);
    mp_journal_forget(&object->mapped);
    if (object->thunk_area_size)
        mp_sys(SYS_munmap, object->thunk_area, object->thunk_area_size);
    object->in_use = false;
    object->request = NULL;
}

void mp_loaded_clear(void)
{
    mp_store(&mp_loaded_count, 0);
    seen = (struct listing){0};
    is_full = false;
}

void mp_loaded_renew(struct mp_loaded *object)
{
    forget(object);
    *object = (struct mp_loaded){
        .mapped = object->mapped, .arrival = arrivals, .in_use = true, .is_new = true};
}

static struct mp_object describe(const struct dl_phdr_info *info)
{
    struct mp_object object = mp_object_listed(info);
    if (!*object.path)
        object.path = mp_program_path();
    return object;
}

static bool is_never_bound(const struct mp_object *object)
{
    return mp_is_own_code(object->start) || object->start == getauxval(AT_SYSINFO_EHDR);
}

struct walk {
    struct mp_loaded **link; /* where the next object was the last time */
    bool met_new;
};

static int mark_if_known(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct walk *walk = context;
    struct mp_object listed = describe(info);
    struct mp_loaded *known = *walk->link;
    if (!known || !known->in_use || known->mapped.start != listed.start)
        known = mp_loaded_at(listed.start);
    if (known && known->mapped.start == listed.start && known->mapped.end == listed.end) {
        is_listed[known - mp_loaded] = true;
        known->mapped = listed;
        *walk->link = known;
        walk->link = &known->successor;
    } else {
        walk->met_new |= !is_never_bound(&listed);
    }
    seen.length += !walk->met_new;
    return 0;
}

static void add_if_new(const struct dl_phdr_info *info)
{
    struct mp_object listed = describe(info);
    if (is_never_bound(&listed) || mp_loaded_at(listed.start))
        return;
    size_t place = 0;
    while (place < mp_loaded_count && mp_loaded[place].in_use)
        place++;
    if (place == MP_MOST_LOADED) {
        is_full = true;
        mp_note("limit",
                "more than %d objects are loaded; functions of the others are not measured",
                MP_MOST_LOADED);
        return;
    }
    mp_loaded[place] = (struct mp_loaded){
        .mapped = listed,
        .arrival = arrivals,
        .thread_variables = (uintptr_t)info->dlpi_tls_data,
        .in_use = true,
        .is_new = true,
        .is_program = !*info->dlpi_name,
        .may_have_holes = !*info->dlpi_name || mp_object_holds(&listed, _r_debug.r_brk)};
    mp_loaded_count = MP_MAX(mp_loaded_count, place + 1);
}

static int read_counts(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    *(struct listing *)context = (struct listing){info->dlpi_adds, info->dlpi_subs, 0};
    return 1;
}

static int add_if_unseen(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct listing *now = context;
    if (now->length++ >= seen.length && !is_full)
        add_if_new(info);
    return is_full;
}

static void forget_removed(void)
{
    mp_zero(is_listed, mp_loaded_count);
    seen.length = 0;
    dl_iterate_phdr(mark_if_known, &(struct walk){.link = &(struct mp_loaded *){NULL}});
    MP_EACH_LOADED (object) {
        if (!is_listed[object - mp_loaded])
            forget(object);
    }
}

void mp_loaded_refresh(void)
{
    struct listing now;
    dl_iterate_phdr(read_counts, &now);
    if (now.removals != seen.removals) {
        mp_journal_begin_change();
        forget_removed();
        mp_journal_end_change();
        seen.removals = now.removals;
    }
    if (now.additions != seen.additions) {
        arrivals++;
        dl_iterate_phdr(add_if_unseen, &now);
        seen = now;
    }
}
