#include "wrap/late.h"

#include "base/hash.h"
#include "loader/object.h"
#include "loader/scope.h"
#include "probe/sites.h"
#include "probe/stacks.h"
#include "runtime/unloading.h"
#include "wrap/select.h"

#include <errno.h>

enum { LATE_BITS = 11, LATE_WAYS = 4, PAGE_BITS = 12, CHUNK_BITS = 20 };

/*
 * By stretch of the caller's object, since all its call sites get the same answer and a library
 * such as LLVM has tens of thousands. `check` is the key and the function mixed, which shows up an
 * entry that is being replaced.
 */
static struct late {
    uint64_t check;
    void *function;
} late[(1 << LATE_BITS) + LATE_WAYS - 1];

/* For a program that found a function here, and only here. */
static int not_implemented(void)
{
    errno = ENOSYS;
    return ENOSYS;
}

struct search {
    const char *name;
    uintptr_t caller;
    void *function;
    unsigned stretch_bits;
    bool in_object;
};

static int search_scope(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)info, (void)size;
    struct search *search = context;
    struct mp_object caller;
    search->in_object = mp_object_at(search->caller, &caller);
    if (search->in_object) {
        search->function = mp_find_in_local_scope(caller.bias, search->name, NULL);
        uintptr_t chunk = search->caller >> CHUNK_BITS;
        if (chunk > caller.start >> CHUNK_BITS && chunk < caller.end >> CHUNK_BITS)
            search->stretch_bits = CHUNK_BITS;
    }
    return 1;
}

static int search_everywhere(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)info, (void)size;
    struct search *search = context;
    search->function = mp_first_after_us(search->name);
    return 1;
}

static uint64_t late_key(uint32_t index, uintptr_t caller, unsigned stretch_bits)
{
    return ((caller >> stretch_bits) * MP_NEXT_COUNT + index) * 2 + (stretch_bits == CHUNK_BITS);
}

static void *recall_late(uint64_t key)
{
    struct late *ways = &late[mp_hash_word(key, LATE_BITS)];
    for (struct late *entry = ways; entry < ways + LATE_WAYS; entry++) {
        void *function = mp_load(&entry->function);
        if (function && mp_load(&entry->check) == (key ^ (uintptr_t)function * 31))
            return function;
    }
    return NULL;
}

static void remember_late(uint64_t key, void *function)
{
    struct late *entry = &late[mp_hash_word(key, LATE_BITS)];
    for (int way = 1; way < LATE_WAYS && mp_load(&entry->function); way++)
        entry++;
    mp_store(&entry->function, function);
    mp_store(&entry->check, key ^ (uintptr_t)function * 31);
}

/* Of the scope of the object at `caller`, or with a `caller` of 0 of any; else not_implemented. */
static void *function_for(uint32_t index, uintptr_t caller)
{
    void *function = recall_late(late_key(index, caller, PAGE_BITS));
    if (!function)
        function = recall_late(late_key(index, caller, CHUNK_BITS));
    if (function)
        return function;
    struct search search = {mp_next_symbol(index), caller, NULL, PAGE_BITS, false};
    struct mp_aside aside;
    mp_step_aside(&aside);
    /* Only for its lock, which keeps the list of objects still. */
    dl_iterate_phdr(caller ? search_scope : search_everywhere, &search);
    mp_step_back(&aside);
    if (search.function && index < MP_CATALOG_SIZE && mp_image_is_recording())
        mp_found_late(index, search.function);
    function = search.function ? search.function : (void *)not_implemented;
    /* A later dlopen() may bring one in, but changes no object's scope. */
    if (search.function || search.in_object)
        remember_late(late_key(index, caller, search.stretch_bits), function);
    return function;
}

/*
 * Code that ends by jumping to the function leaves no trace of itself. If the return address is a
 * wrapper's, it is the function which that called. If it is in an object that knows no such
 * function, the best guess is whoever called last.
 */
void *mp_find_next_late(uint32_t index, uintptr_t caller)
{
    static __thread uintptr_t last_caller, last_function;
    /* Still starting: dlsym() may allocate, and an IFUNC resolver may come before everything. */
    if (!mp_next[MP_PROBE_system])
        return mp_first_after_us(mp_next_symbol(index));
    if (mp_is_unloading())
        mp_forget_unloaded();
    bool from_wrapper = mp_is_own_code(caller);
    void *function = function_for(index, from_wrapper ? last_function : caller);
    if (function == not_implemented)
        function = function_for(index, last_caller);
    else if (!from_wrapper)
        last_caller = caller;
    if (function == not_implemented)
        function = function_for(index, 0);
    last_function = (uintptr_t)function;
    return function;
}

static void forget_late_functions(void)
{
    for (size_t i = 0; i < MP_COUNT(late); i++)
        if (mp_load(&late[i].function))
            mp_store(&late[i].function, NULL);
}

/* The loader's lock keeps other threads from unmapping the objects that are looked at. */
static int forget_under_lock(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    static uint64_t unloads_seen;
    if (info->dlpi_subs == unloads_seen)
        return 1;
    unloads_seen = info->dlpi_subs;
    forget_late_functions();
    mp_unwind_forget(&mp_unwinder);
    /* A child that has yet to start its image still has its parent's state. */
    if (mp_image.stamp)
        mp_forget_unloaded_modules();
    return 1;
}

void mp_forget_unloaded(void)
{
    struct mp_aside aside;
    mp_step_aside(&aside);
    dl_iterate_phdr(forget_under_lock, NULL);
    mp_step_back(&aside);
}
