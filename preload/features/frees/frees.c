#include "features/frees/frees.h"

#include "base/text.h"
#include "loader/dynamic.h"
#include "probe/sites.h"
#include "probe/stacks.h"
#include "runtime/next.h"
#include "runtime/registry.h"
#include "runtime/settings.h"

/* In the word before a block of glibc's. */
enum { CHUNK_FLAGS = 7, CHUNK_IS_MAPPED = 2 };

uint8_t mp_free_search[2];

/* That of the global scope, which never changes. */
static struct {
    size_t (*size_of)(void *block); /* NULL if its frees cannot be followed */
    bool is_known, is_glibc;
    bool has_delete;         /* of its own, which does not call free() */
    bool has_foreign_delete; /* which may not */
} allocator;

/* The first that defines it, measure.so aside. `*is_wrapped` says whether calls come here first. */
static const struct link_map *definer_of(const char *name, bool *is_wrapped)
{
    const struct link_map *own = mp_own_object();
    bool is_past_own = !mp_is_preloaded();
    for (const struct link_map *at = mp_first_object(); at; at = at->l_next) {
        is_past_own |= at == own;
        *is_wrapped = is_past_own && at != mp_first_object();
        if (at != own && mp_dynamic_symbol(at, name))
            return at;
    }
    return NULL;
}

static bool is_named(const struct link_map *object, const char *prefix)
{
    return mp_after(mp_base_name(object->l_name), prefix);
}

static void find_allocator(void)
{
    if (allocator.is_known)
        return;
    allocator.is_known = true;
    bool is_wrapped = false;
    const struct link_map *heap = definer_of("free", &is_wrapped);
    if (!heap || !is_wrapped ||
        (uintptr_t)mp_dynamic_function(heap, "free") != mp_next_entry(MP_PROBE_free))
        return;
    allocator.size_of = mp_dynamic_function(heap, "malloc_usable_size");
    allocator.is_glibc = is_named(heap, "libc.so");
    const struct link_map *operators = definer_of("_ZdlPv", &is_wrapped);
    /* Any other's blocks are not the allocator's to measure. */
    allocator.has_delete = operators == heap;
    allocator.has_foreign_delete = operators && operators != heap &&
                                   !is_named(operators, "libstdc++.") &&
                                   !is_named(operators, "libc++");
}

static bool can_size_blocks(void)
{
    return allocator.size_of && !mp_function_of(MP_PROBE_free)->obstacle;
}

bool mp_frees_are_seen(void)
{
    const struct mp_function *wrapper = mp_function_of(MP_PROBE_free);
    if (!can_size_blocks() || allocator.has_foreign_delete ||
        (mp_settings.attached && (wrapper->off || wrapper->steered)))
        return false;
    for (uint32_t probe = MP_CATALOG_SIZE; probe < mp_load_acquire(&mp_state->function_count);
         probe++) {
        const struct mp_function *function = mp_function_of(probe);
        if (function->role != MP_ROLE_FREE)
            continue;
        /* A linked-in operator delete is the C++ library's, as a rule, and calls free(). */
        if (!mp_after(mp_text_at(function->name), "_Zd") &&
            !mp_equal(mp_text_at(function->object), mp_text_at(wrapper->object)))
            return false;
    }
    return true;
}

static bool may_be_on_heap(uintptr_t address)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (mp_thread_is_registered() && address > here &&
        address < mp_own_stack(mp_self.thread)->top && mp_is_on_own_stack(mp_self.thread, here))
        return false;
    return !mp_known_module_at(address);
}

static void raise_search(uint8_t *place, uint8_t search)
{
    uint8_t before = mp_load(place);
    while (before < search && !mp_compare_exchange(place, &before, search))
        continue;
}

static bool watch(uintptr_t address, enum mp_free_search needed)
{
    if (!mp_watch_address(address))
        return false;
    enum mp_free_search search = allocator.is_glibc ? MP_SEARCH_BY_HEADER : needed;
    if (mp_load(&mp_free_search[0]) < search && can_size_blocks() && may_be_on_heap(address)) {
        if (allocator.has_delete)
            raise_search(&mp_free_search[1], search);
        raise_search(&mp_free_search[0], search);
    }
    return true;
}

bool mp_watch_for_free(uintptr_t address)
{
    return watch(address, MP_SEARCH_ALL);
}

bool mp_watch_initialised_for_free(uintptr_t address)
{
    return watch(address, MP_SEARCH_NEAR);
}

/* glibc's function reads the next chunk too, where a bad block would fault before free() aborts. */
static size_t size_of_block(void *block)
{
    if (!allocator.is_glibc || (uintptr_t)block >> MP_POINTER_TAG_SHIFT)
        return allocator.size_of(block);
    size_t word = ((const size_t *)block)[-1];
    size_t header = (word & CHUNK_IS_MAPPED ? 2 : 1) * sizeof word;
    return MP_MAX(word & ~(size_t)CHUNK_FLAGS, header) - header;
}

void mp_before_free(void *block, mp_address_visitor *visit)
{
    /* A detach clears the stamp, waits for the threads that are here, and only then unmaps. */
    if (mp_load(&mp_image.stamp))
        mp_each_watched((uintptr_t)block & MP_DETAIL_VALUE_MASK, size_of_block(block), visit);
}

static void release(struct mp_thread *thread)
{
    (void)thread;
    mp_free_search[0] = mp_free_search[1] = MP_SEARCH_NONE;
    mp_release_watched();
}

/* A forked child has its parent's heap, so it keeps the addresses. */
const struct mp_feature mp_frees_feature = {.start = find_allocator, .thread_release = release};
