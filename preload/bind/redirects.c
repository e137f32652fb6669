#include "bind/redirects.h"

#include "arch_glibc.h"
#include "arch_relocations.h"
#include "base/hash.h"
#include "base/text.h"
#include "bind/importer.h"
#include "bind/rebind.h"
#include "bind/stubs.h"
#include "loader/dynamic.h"
#include "loader/scope.h"
#include "runtime/next.h"
#include "runtime/registry.h"
#include "runtime/storage.h"

/* Exports that lead to another wrapper, and so have no slot of mp_next. */
static const char *const forwarders[] = {"_Exit", "execl", "execle", "execlp", "execv", "execvp"};

enum {
    WRAPPERS = MP_NEXT_COUNT + MP_COUNT(forwarders),
    MOST_REDIRECTS = WRAPPERS + 4 * MP_SLOT_THUNKS,
    CHAINS = 1024,
    /* Mangled names are long, and there are many. */
    HASHED_LENGTH = 20,
    FOR_CALLS = WRAPPERS,
};

static uintptr_t wrappers[WRAPPERS];

static struct {
    uint16_t count, chains[CHAINS];
    uint64_t generation;
    bool by_pointer[MP_CATALOG_SIZE];
    struct redirect {
        const char *name;   /* NULL once it is forgotten */
        uintptr_t function; /* 0 for a wrapper that looks for it at each call */
        uintptr_t replacement;
        uint16_t wrapper; /* its index, or FOR_CALLS */
        uint16_t next;
    } * entries; /* from 1 */
} table;

static const char *name_of_wrapper(uint32_t index)
{
    return index < MP_NEXT_COUNT ? mp_next_symbol(index) : forwarders[index - MP_NEXT_COUNT];
}

void mp_find_wrappers(void)
{
    const struct link_map *own = mp_own_object();
    for (uint32_t index = 0; index < WRAPPERS; index++) {
        uintptr_t wrapper =
            (uintptr_t)mp_versioned_function(own, name_of_wrapper(index), mp_next_version(index));
        /* The second only marks deep binding. */
        if (!mp_is_part_of_call(index) && index != MP_PROBE___cxa_finalize)
            wrappers[index] = wrapper;
    }
}

static uint16_t *chain_of(const char *name)
{
    uint32_t hash = MP_HASH_START;
    for (size_t i = 0; i < HASHED_LENGTH && name[i]; i++)
        hash = mp_hash_byte(hash, name[i]);
    return &table.chains[hash % CHAINS];
}

static bool add(struct redirect redirect)
{
    if (table.count == MOST_REDIRECTS ||
        !mp_map_once((void **)&table.entries, (1 + MOST_REDIRECTS) * sizeof redirect))
        return false;
    uint16_t *chain = chain_of(redirect.name);
    redirect.next = *chain;
    table.entries[++table.count] = redirect;
    *chain = table.count;
    table.generation++;
    return true;
}

void mp_redirect_to_wrappers(void)
{
    if (table.count)
        return;
    for (uint32_t index = 0; index < WRAPPERS; index++) {
        const char *name = name_of_wrapper(index);
        uintptr_t function =
            index < MP_CATALOG_SIZE ? mp_next_entry(index)
            : index < MP_NEXT_COUNT
                ? (uintptr_t)mp_next[index]
                : (uintptr_t)mp_find_in_global_scope(mp_first_object(), name, NULL);
        if (wrappers[index] && (function || (index < MP_CATALOG_SIZE && !mp_glibc_lacks(index))))
            add((struct redirect){name, function, wrappers[index], index, 0});
    }
}

bool mp_redirect_calls(const char *name, uintptr_t function, uintptr_t thunk)
{
    return add((struct redirect){name, function, thunk, FOR_CALLS, 0});
}

/*
 * Programs hand allocators round and compare them, so those pointers keep their value and the
 * function gets a patch. glibc does not compare its own, and the other functions are only tested
 * for being there.
 */
static bool may_change_pointer(const struct mp_loaded *object, const struct redirect *redirect)
{
    uint32_t index = redirect->wrapper;
    if (index == FOR_CALLS)
        return false;
    if (index >= MP_CATALOG_SIZE || !mp_catalog_allocates(index) || !redirect->function ||
        mp_object_holds(&object->mapped, (uintptr_t)mp_next[MP_PROBE_system]))
        return true;
    table.by_pointer[index] = true;
    /* Only a visitor can patch code that is running. */
    if (!object->is_initialised && redirect->function == (uintptr_t)mp_next[index] &&
        mp_function_of(index)->listed)
        mp_note("shadowed",
                "%s was opened later and takes the address of %s: those calls are counted only "
                "after 'monitorprof ctl FILE add @alloc'",
                mp_base_name(object->mapped.path), redirect->name);
    return false;
}

static bool leads_to(const struct mp_importer *importer, const struct redirect *redirect,
                     uintptr_t destination)
{
    uintptr_t bias = importer->object->mapped.bias;
    return destination &&
           destination == (redirect->function
                               ? redirect->function
                               : (uintptr_t)mp_find_in_local_scope(bias, redirect->name, NULL));
}

static void note_other_definition(const struct mp_importer *importer, uint32_t probe,
                                  uintptr_t destination)
{
    const struct mp_loaded *definer = mp_loaded_at(destination);
    if (probe < MP_CATALOG_SIZE && mp_function_of(probe)->listed && definer && !definer->is_program)
        mp_note("shadowed",
                "%s uses another allocator or other locks than the program; its calls to those are "
                "not counted unless they are named",
                mp_base_name(importer->object->mapped.path));
}

static uintptr_t choose(const Elf64_Rela *relocation, uintptr_t value, const void *context)
{
    const struct mp_importer *importer = context;
    unsigned type = ELF64_R_TYPE(relocation->r_info);
    /* Tables of virtual functions, for the most part. */
    if (type == MP_RELOCATION_WORD && importer->symbols[ELF64_R_SYM(relocation->r_info)].st_shndx)
        return value;
    const char *name = mp_imported_name(importer, relocation);
    uint32_t missed = FOR_CALLS;
    uintptr_t destination = 0;
    for (uint16_t at = *chain_of(name); at; at = table.entries[at].next) {
        const struct redirect *redirect = &table.entries[at];
        if (!redirect->name || !mp_equal(redirect->name, name))
            continue;
        destination = mp_destination_of(importer, relocation, value, false);
        if (leads_to(importer, redirect, destination))
            return type == MP_RELOCATION_CALL || may_change_pointer(importer->object, redirect)
                       ? redirect->replacement
                       : value;
        missed = redirect->wrapper;
    }
    note_other_definition(importer, missed, destination);
    return value;
}

void mp_apply_redirects(void)
{
    MP_EACH_LOADED (object) {
        if (!table.count || object->redirected == table.generation)
            continue;
        object->redirected = table.generation;
        struct mp_importer importer = mp_importer_of(object);
        if (importer.symbols && importer.names)
            mp_rebind(object, choose, &importer, MP_UNTIL_DETACH);
    }
}

void mp_apply_redirects_again(void)
{
    table.generation++;
    mp_apply_redirects();
}

bool mp_is_reached_by_pointer(uint32_t probe)
{
    return table.by_pointer[probe];
}

void mp_forget_redirects(const struct mp_object *object)
{
    if (!object && table.count)
        mp_zero(&table, offsetof(__typeof__(table), entries));
    for (size_t i = 1; object && i <= table.count; i++) {
        struct redirect *redirect = &table.entries[i];
        if (redirect->wrapper == FOR_CALLS &&
            (uintptr_t)redirect->name - object->start < object->end - object->start)
            redirect->name = NULL;
    }
}
