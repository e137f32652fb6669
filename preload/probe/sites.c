#include "probe/sites.h"

#include "base/hash.h"
#include "base/sys.h"
#include "base/text.h"
#include "loader/file.h"
#include "probe/features.h"
#include "runtime/storage.h"
#include "runtime/unloading.h"

#include <sys/stat.h>

enum { CHAIN_BITS = 10, EXACT_CHAIN_BITS = 15 };

/* Sites, or full stacks. */
struct table {
    mp_ref *list, *chains;
    unsigned chain_bits;
    bool is_full;
    enum mp_limit limit;
};

/* Finds the path, and what else tells the file. Needs the registry lock, for the buffer. */
static const char *find_file(const struct mp_object *object, struct mp_module *module)
{
    static char mapped[PATH_MAX];
    const char *path = *object->path ? object->path : mp_program_path();
    bool is_passing = mp_has_passing_name(object);
    bool is_there = (is_passing || !module->build_id_size) && mp_mapped_path(object, mapped);
    struct stat file = {0};
    if (!module->build_id_size) {
        module->removed = !is_there;
        if (is_there && !mp_sys(SYS_newfstatat, AT_FDCWD, mapped, &file, 0))
            module->modified_ns = file.st_mtim.tv_sec * 1000000000UL + file.st_mtim.tv_nsec;
        module->size = file.st_size;
    }
    return is_passing ? mapped : path;
}

static bool is_module_of(const struct mp_module *module, const struct mp_object *object)
{
    if (module->start != object->start || module->end != object->end)
        return false;
    uint8_t id[sizeof module->build_id];
    size_t size = mp_object_build_id(object, id, sizeof id);
    for (size_t i = 0; i < size; i++)
        if (id[i] != module->build_id[i])
            return false;
    return size == module->build_id_size && module->name_hash == mp_hash_text(object->path);
}

/* Without a build id, what is opened again at the same address may have been rebuilt meanwhile. */
static bool has_same_file(const struct mp_module *module, const struct mp_object *object)
{
    if (module->loaded || module->build_id_size)
        return true;
    struct mp_module now = {0};
    find_file(object, &now);
    return now.removed == module->removed && now.size == module->size &&
           now.modified_ns == module->modified_ns;
}

static struct mp_module *module_of(const struct mp_object *object)
{
    for (mp_ref ref = mp_state->modules; ref;) {
        struct mp_module *module = mp_at(ref);
        if (is_module_of(module, object) && has_same_file(module, object))
            return module;
        ref = module->next;
    }
    if (mp_listed_count(&mp_state->modules) >= MP_MOST_MODULES) {
        mp_pass_limit(MP_LIMIT_MODULES);
        return NULL;
    }
    struct mp_module *module = mp_allocate_shared(sizeof *module);
    if (!module)
        return NULL;
    module->name_hash = mp_hash_text(object->path);
    module->bias = object->bias;
    module->start = object->start;
    module->end = object->end;
    module->build_id_size = mp_object_build_id(object, module->build_id, sizeof module->build_id);
    if (!(module->path = mp_store_text(find_file(object, module))))
        return NULL;
    mp_push_listed(&mp_state->modules, module);
    return module;
}

struct mp_module *mp_module_at(uintptr_t address)
{
    /* The program cannot be unloaded, so for it the loader need not be asked. */
    struct mp_module *module = mp_state->program ? mp_at(mp_state->program) : NULL;
    if (module && address >= module->start && address < module->end)
        return module;
    /* Left out of the list, so that no address can be shown as measure.so's. */
    if (mp_is_own_code(address))
        return NULL;
    struct mp_aside aside;
    struct mp_object object;
    module = NULL;
    mp_step_aside(&aside);
    if (mp_object_at(address, &object)) {
        mp_lock_word(&mp_image.registry_lock);
        module = module_of(&object);
        if (module)
            mp_store(&module->loaded, 1);
        mp_unlock_word(&mp_image.registry_lock);
    }
    mp_step_back(&aside);
    return module;
}

struct mp_module *mp_known_module_at(uintptr_t address)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_module, module, mp_state->modules)
        if (address >= module->start && address < module->end && mp_load(&module->loaded))
            return module;
    return NULL;
}

static bool is_loaded(const struct mp_site *site)
{
    for (uint32_t i = 0; mp_load(&mp_state->has_unloaded) && i < site->depth; i++)
        if (site->frames[i].module &&
            !mp_load(&((const struct mp_module *)mp_at(site->frames[i].module))->loaded))
            return false;
    return true;
}

static bool lies_in(const struct mp_site *site, const mp_ref *modules, uint32_t depth)
{
    for (uint32_t i = 0; i < depth; i++)
        if (site->frames[i].module != modules[i])
            return false;
    return true;
}

/* Without `modules`, in any that are believed to be loaded. */
static mp_ref find_site(const mp_ref *chain, uint64_t key, uint32_t depth, const mp_ref *modules)
{
    for (mp_ref ref = mp_load_acquire(chain); ref;) {
        const struct mp_site *site = mp_at(ref);
        if (site->key == key && site->depth == depth &&
            (modules ? lies_in(site, modules, depth) : is_loaded(site)))
            return ref;
        ref = site->next_in_chain;
    }
    return 0;
}

/* glibc unloads iconv's modules without dlclose(). */
static bool is_surely_loaded(const struct mp_module *module)
{
    return module && !mp_find(mp_text_at(module->path), "/gconv/");
}

/* `inner` is that of the frame before it. */
static mp_ref module_of_frame(uintptr_t frame, mp_ref inner, bool trusted)
{
    const struct mp_module *same = mp_at(inner);
    if (inner && frame > same->start && frame <= same->end)
        return inner;
    const struct mp_module *known = trusted ? mp_known_module_at(frame - 1) : NULL;
    return mp_ref_of(is_surely_loaded(known) ? known : mp_module_at(frame - 1));
}

/* `modules` has room for `depth`. */
static mp_ref site_in(const struct table *table, uint64_t key, const uintptr_t *frames,
                      uint32_t depth, mp_ref *modules)
{
    mp_ref *chains = mp_ensure(table->chains, sizeof *chains << table->chain_bits, NULL);
    if (!chains || !frames[0])
        return 0;
    mp_ref *chain = &chains[mp_hash_word(key, table->chain_bits)];
    bool trusted = !mp_is_unloading();
    mp_ref found = trusted ? find_site(chain, key, depth, NULL) : 0;
    if (found)
        return found;
    if (!trusted || !table->is_full) {
        /* Full stacks have too many frames to ask the loader about each. */
        for (uint32_t i = 0; i < depth; i++)
            modules[i] = module_of_frame(frames[i], i ? modules[i - 1] : 0,
                                         trusted && table->list == &mp_state->stacks);
        /* An object opened again at its old address gets its old sites back. */
        if ((found = find_site(chain, key, depth, modules)))
            return found;
    }
    if (table->is_full) {
        mp_pass_limit(table->limit);
        return 0;
    }
    struct mp_site *site = mp_allocate_shared(sizeof *site + depth * sizeof *site->frames);
    if (!site)
        return 0;
    site->key = key;
    site->depth = depth;
    for (uint32_t i = 0; i < depth; i++)
        site->frames[i] = (struct mp_address){frames[i], modules[i]};
    if (table->list == &mp_state->stacks) {
        site->is_cut = key & MP_STACK_IS_CUT;
        mp_fetch_add(&mp_state->stack_frames, depth + sizeof *site / sizeof *site->frames);
    }
    mp_push_listed(table->list, site);
    mp_push(chain, site, &site->next_in_chain);
    return mp_ref_of(site);
}

mp_ref mp_site_of(uint64_t key, const uintptr_t *frames, uint32_t depth)
{
    struct table sites = {&mp_state->sites, &mp_state->site_chains, CHAIN_BITS,
                          mp_listed_count(&mp_state->sites) >= MP_MOST_SITES, MP_LIMIT_SITES};
    mp_ref modules[MP_MAX_DEPTH];
    return site_in(&sites, key, frames, depth, modules);
}

mp_ref mp_stack_of(uint64_t key, const uintptr_t *frames, uint32_t depth)
{
    bool is_exact = mp_state->heap.mode == MP_HEAP_EXACT;
    uint32_t most = mp_heap_limit(&mp_state->heap, MP_MOST_STACK_FRAMES);
    /* The last of the room is kept for short ones. */
    most -= depth > MP_SHORT_STACK ? most / 8 : 0;
    struct table stacks = {
        &mp_state->stacks, &mp_state->stack_chains, is_exact ? EXACT_CHAIN_BITS : CHAIN_BITS,
        mp_load(&mp_state->stack_frames) >= most || mp_storage_is_tight(), MP_LIMIT_STACKS};
    mp_ref modules[MP_FULL_DEPTH];
    return site_in(&stacks, key, frames, depth, modules);
}

static bool is_still_loaded(const struct mp_module *module)
{
    struct mp_object object;
    return mp_object_at(module->start, &object) && is_module_of(module, &object);
}

void mp_forget_unloaded_modules(void)
{
    mp_forget_modules_unless(is_still_loaded);
}

void mp_forget_modules_unless(bool (*stays)(const struct mp_module *module))
{
    struct mp_view view = mp_own_view();
    bool any = false;
    MP_EACH_LINKED (&view, struct mp_module, module, mp_state->modules) {
        if (!module->loaded || stays(module))
            continue;
        mp_store(&mp_state->has_unloaded, 1);
        mp_store(&module->loaded, 0);
        MP_EACH_FEATURE (feature, module_unloaded)
            feature->module_unloaded(module);
        any = true;
    }
    if (!any)
        return;
    MP_EACH_LINKED (&view, struct mp_thread, thread, mp_state->threads)
        MP_EACH_LINKED (&view, struct mp_cell, cell, thread->cells)
            if (cell->site && !is_loaded(mp_at(cell->site)))
                mp_store(&cell->match, 0);
}
