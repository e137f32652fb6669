#include "features/heap/by_name.h"

#include "features/heap/mapped.h"
#include "patterns/allocators.h"
#include "probe/probe.h"
#include "probe/threads.h"

/* Linux 5.7's MREMAP_DONTUNMAP. */
enum { KEEPS_OLD_MAPPING = 4 };

bool mp_has_blocks_by_role;

static enum mp_heap_use use_of_allocator(const char *name)
{
    static const struct {
        const char *part;
        enum mp_heap_use use;
    } parts[] = {
        {"posix_memalign", MP_USE_STORES}, {"xallocx", MP_USE_EXPANDS},
        {"reallocarray", MP_USE_RESIZES},  {"reallocarr", MP_USE_NONE},
        {"realloc", MP_USE_RESIZES},       {"rallocx", MP_USE_RESIZES},
        {"rezalloc", MP_USE_RESIZES},      {"recalloc", MP_USE_RESIZES},
        {"expand", MP_USE_RESIZES},
    };
    for (size_t i = 0; i < MP_COUNT(parts); i++)
        if (mp_find(name, parts[i].part))
            return parts[i].use;
    return MP_USE_ALLOCATES;
}

static MP_COLD enum mp_heap_use use_of(const struct mp_function *function)
{
    const char *name = mp_text_at(function->name);
    if (mp_state->heap.mode == MP_HEAP_OFF)
        return MP_USE_NONE;
    if (function->role == MP_ROLE_SIZED)
        return mp_maps_memory(name)              ? MP_USE_MAPS
               : mp_is_libc_name(name, "mremap") ? MP_USE_REMAPS
               : mp_is_libc_name(name, "munmap") ? MP_USE_UNMAPS
                                                 : MP_USE_NONE;
    if (!mp_role_is_allocator(function->role))
        return MP_USE_NONE;
    bool is_known = mp_allocator_entry(name, NULL) || mp_catalog_allocates(mp_catalog_find(name));
    if (function->role == MP_ROLE_FREE)
        return is_known ? MP_USE_FREES : MP_USE_FREES_BY_ROLE;
    if (!is_known)
        mp_store(&mp_has_blocks_by_role, true);
    return is_known ? use_of_allocator(name) : MP_USE_ALLOCATES_BY_ROLE;
}

static uintptr_t resized_block(const struct mp_named_call *call)
{
    unsigned index = mp_function_of(call->probe)->argument - 2U;
    return index < MP_MOST_ARGUMENTS ? call->arguments[index] : 0;
}

static bool begin_allocation(const struct mp_named_call *call, enum mp_heap_use use,
                             struct mp_heap_of_frame *kept)
{
    if (use == MP_USE_RESIZES || use == MP_USE_EXPANDS) {
        kept->extent = resized_block(call);
        kept->place = mp_begin_resizing(kept->extent, MP_FROM_ALLOCATOR);
    }
    if (!mp_is_off(call->probe) && mp_gap_ends_in(call->argument))
        kept->pick = mp_pick_block(call->probe, call->argument, call->slot);
    if (use == MP_USE_STORES && kept->pick.is_picked)
        kept->place = call->arguments[0];
    return kept->pick.is_picked || kept->place;
}

static bool begin_mapping(const struct mp_named_call *call, enum mp_heap_use use,
                          struct mp_heap_of_frame *kept)
{
    const uint64_t *arguments = call->arguments;
    if (use == MP_USE_UNMAPS || (use == MP_USE_REMAPS && !(arguments[3] & KEEPS_OLD_MAPPING))) {
        kept->place = arguments[0];
        kept->extent = arguments[1];
    }
    kept->began = mp_now();
    /* What an allocator maps is in the heap's figures. */
    if (use != MP_USE_UNMAPS && !mp_is_off(call->probe) &&
        (mp_thread_is_registered() || mp_register_thread()))
        kept->pick = mp_pick_call(call->slot);
    return kept->pick.is_picked || kept->extent;
}

bool mp_begin_heap_call_general(const struct mp_named_call *call, struct mp_heap_of_frame *kept)
{
    if (!mp_thread_is_registered() && !mp_image_is_recording())
        return false;
    struct mp_function *function = mp_function_of(call->probe);
    if (mp_unlikely(function->heap_use == MP_USE_UNDECIDED))
        function->heap_use = use_of(function);
    enum mp_heap_use use = function->heap_use;
    *kept = (struct mp_heap_of_frame){0};
    if (use == MP_USE_FREES || use == MP_USE_FREES_BY_ROLE) {
        mp_block_freed(call->argument, use == MP_USE_FREES ? MP_FROM_ALLOCATOR : MP_FROM_ROLE);
        return false;
    }
    if (use >= MP_USE_MAPS)
        return begin_mapping(call, use, kept);
    return use != MP_USE_NONE && begin_allocation(call, use, kept);
}

void mp_await_heap_call(const struct mp_named_call *call, const struct mp_heap_of_frame *kept)
{
    struct mp_frame *top = mp_thread_is_registered() ? mp_at(mp_self.thread->top) : NULL;
    if (top && top->slot == call->slot && mp_probe_of_frame(top) == call->probe) {
        top->heap = *kept;
        mp_compiler_barrier();
        top->flags |= MP_FRAME_ALLOCATES;
        return;
    }
    enum mp_heap_use use = mp_function_of(call->probe)->heap_use;
    if (kept->pick.is_picked)
        mp_pass_limit(MP_LIMIT_UNSEEN_BLOCKS);
    if (use >= MP_USE_MAPS)
        mp_unmapped(kept->place, kept->extent, kept->began);
    else if (kept->place && use != MP_USE_STORES)
        mp_end_resizing(kept->place, true);
}

static void end_mapping(struct mp_new_block *block, enum mp_heap_use use,
                        const struct mp_heap_of_frame *kept, uint64_t result)
{
    if (use == MP_USE_UNMAPS ? (int)result != 0 : result == UINT64_MAX)
        return;
    mp_unmapped(kept->place, kept->extent, kept->began);
    block->address = result;
    if (kept->pick.is_picked)
        mp_mapped(block, kept->pick);
}

static void end_allocation(struct mp_new_block *block, enum mp_heap_use use,
                           const struct mp_heap_of_frame *kept, uint64_t result)
{
    if (use == MP_USE_STORES)
        block->address = (int)result ? 0 : *(const uintptr_t *)kept->place;
    else if (use == MP_USE_EXPANDS)
        block->address = result >= block->size ? kept->extent : 0;
    else
        block->address = result;
    if (kept->place && use != MP_USE_STORES)
        mp_end_resizing(kept->place, block->address || !block->size);
    if (kept->pick.is_picked)
        mp_block_allocated(block, kept->pick);
}

void mp_leave_heap_call(struct mp_frame *frame, uint64_t end, uint64_t result)
{
    struct mp_heap_of_frame kept = frame->heap;
    uint32_t probe = mp_probe_of_frame(frame);
    enum mp_heap_use use = mp_function_of(probe)->heap_use;
    struct mp_new_block block = {
        .size = frame->argument,
        .probe = probe,
        .source = use == MP_USE_ALLOCATES_BY_ROLE ? MP_FROM_ROLE : MP_FROM_ALLOCATOR,
        .caller = mp_caller_of(mp_at(frame->cell)),
    };
    frame->flags &= ~MP_FRAME_ALLOCATES;
    mp_close_general(frame, end, &result);
    if (!mp_thread_is_registered())
        return;
    if (use >= MP_USE_MAPS)
        end_mapping(&block, use, &kept, result);
    else
        end_allocation(&block, use, &kept, result);
}
