/* The heap's side of functions found by name: allocators' own entry points, roles and mappings. */
#pragma once

#include "features/heap/heap.h"
#include "runtime/registry.h"

enum mp_heap_use {
    MP_USE_UNDECIDED,
    MP_USE_NONE,
    MP_USE_ALLOCATES,
    MP_USE_STORES,  /* its block where its first argument points, as posix_memalign() does */
    MP_USE_RESIZES, /* the block that comes before its size */
    MP_USE_EXPANDS, /* that block in place, and returns the size that it reached */
    MP_USE_FREES,
    MP_USE_ALLOCATES_BY_ROLE,
    MP_USE_FREES_BY_ROLE,
    MP_USE_MAPS,
    MP_USE_REMAPS,
    MP_USE_UNMAPS,
};

extern MP_HIDDEN bool mp_has_blocks_by_role;

/* Whether what it allocates or maps is a part of its own work. It must have been called. */
static inline bool mp_manages_memory(const struct mp_function *function)
{
    return function->heap_use != MP_USE_FREES_BY_ROLE &&
           (mp_role_is_allocator(function->role) || function->heap_use > MP_USE_NONE);
}

/* A call with a role, whose `argument` is its size or its block. */
struct mp_named_call {
    uint32_t probe;
    uint64_t argument;
    const uint64_t *arguments;
    uintptr_t slot;
};

bool mp_begin_heap_call_general(const struct mp_named_call *call, struct mp_heap_of_frame *kept);

/* Before any such call, even one that is switched off. Returns whether its result is wanted. */
MP_INLINE bool mp_begin_heap_call(const struct mp_named_call *call, struct mp_heap_of_frame *kept)
{
    switch (mp_function_of(call->probe)->heap_use) {
    case MP_USE_NONE:
        return false;
    case MP_USE_ALLOCATES:
        if (mp_likely(!mp_is_off(call->probe) && !mp_gap_ends_in(call->argument)))
            return false;
        break;
    case MP_USE_FREES:
        if (mp_likely(!mp_may_be_sample(call->argument)))
            return false;
        break;
    default:
        break;
    }
    return mp_begin_heap_call_general(call, kept);
}

/* Has the call's frame remember that. Without one, the call is taken to succeed. */
void mp_await_heap_call(const struct mp_named_call *call, const struct mp_heap_of_frame *kept);

/* Ends the top call, which has MP_FRAME_ALLOCATES. */
void mp_leave_heap_call(struct mp_frame *frame, uint64_t end, uint64_t result);
