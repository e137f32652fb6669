/* Wrappers for @alloc. C++'s tag and alignment arguments are a pointer and a size_t in the ABI. */
#include "features/frees/frees.h"
#include "features/heap/heap.h"
#include "features/locks/lock_table.h"
#include "features/order/order.h"
#include "probe/joining.h"
#include "wrap/dummies.h"
#include "wrap/wrapper.h"

#include <stddef.h>

static inline size_t product(size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

/* posix_memalign() returns an error number; the others, the block. */
#define HAS_FAILED(result) _Generic((result), int : !!(result), default : !(result))

#define AS_CALL(probe, key, argument)                                             \
    {                                                                             \
        mp_detail(MP_PROBE_##probe, key), caller, MP_SLOT(), (uint64_t)(argument) \
    }

/*
 * The twins, which work as those of `like` do. `assign` declares `result`, and takes it; `give` is
 * `result` or nothing. A third one takes the calls that may join others, and those off the inline
 * path.
 */
#define TWINS(type, name, probe, like, parameters, arguments, value, key_of, assign, give, failed) \
    MP_MEASURING type follow_##name(MP_UNPACK parameters, __typeof__(type(*) parameters) next,     \
                                    uintptr_t caller)                                              \
    {                                                                                              \
        MP_WATCH_UNWINDING();                                                                      \
        struct mp_call call = AS_CALL(probe, key_of(value), value);                                \
        struct mp_frame *frame = mp_enter_allocator(call, MP_PROBE_##like);                        \
        bool joined = mp_is_joined(frame);                                                         \
        mp_start_late(frame);                                                                      \
        assign next arguments;                                                                     \
        mp_leave_allocator(frame, call.slot, MP_PROBE_##like, joined, (uint64_t)result, failed);   \
        return give;                                                                               \
    }                                                                                              \
    MP_TWIN(type, name, parameters)                                                                \
    {                                                                                              \
        MP_WATCH_UNWINDING();                                                                      \
        struct mp_call call = AS_CALL(probe, key_of(value), value);                                \
        struct mp_inline_call opened;                                                              \
        if (mp_is_operator(MP_PROBE_##like) ||                                                     \
            !mp_open_inline_unless(call, MP_FRAME_FORWARDS, &opened))                              \
            return follow_##name(MP_UNPACK arguments, next, caller);                               \
        mp_start_clock(opened);                                                                    \
        assign next arguments;                                                                     \
        mp_leave_inline(opened, call.slot, (uint64_t)result, MP_COST_WRAPPER);                     \
        return give;                                                                               \
    }                                                                                              \
    MP_PASSING_TWIN(type, name, parameters)                                                        \
    {                                                                                              \
        MP_PASS_CALL(name, probe, arguments, value, key_of, assign, give);                         \
    }

#define NEW_BLOCK(name, address, bytes)                                         \
    &(struct mp_new_block)                                                      \
    {                                                                           \
        (uintptr_t)(address), bytes, MP_PROBE_##name, MP_FROM_ALLOCATOR, caller \
    }

/* `address` is that of the block, from `result`. */
#define STORING_ALLOCATOR(type, name, parameters, arguments, bytes, address)                   \
    TWINS(type, name, name, name, parameters, arguments, bytes, mp_size_class, type result =,  \
          result, HAS_FAILED(result))                                                          \
    MP_MEASURING type sample_##name(MP_UNPACK parameters, __typeof__(type(*) parameters) next, \
                                    uintptr_t caller)                                          \
    {                                                                                          \
        struct mp_heap_pick pick = mp_pick_block(MP_PROBE_##name, bytes, MP_SLOT());           \
        if (mp_is_off(MP_PROBE_##name))                                                        \
            return next arguments;                                                             \
        if (!pick.is_picked)                                                                   \
            return MP_PASS_OR_MEASURE(name, arguments);                                        \
        type result = MP_PASS_OR_MEASURE(name, arguments);                                     \
        mp_block_allocated(NEW_BLOCK(name, address, bytes), pick);                             \
        return result;                                                                         \
    }                                                                                          \
    MP_ROUTE(type, name, parameters)                                                           \
    {                                                                                          \
        if (mp_unlikely(mp_is_off(MP_PROBE_##name)))                                           \
            return next arguments;                                                             \
        if (mp_gap_ends_in(bytes))                                                             \
            return sample_##name(MP_UNPACK arguments, next, caller);                           \
        return MP_PASS_OR_MEASURE(name, arguments);                                            \
    }                                                                                          \
    MP_EXPORT_ROUTE(type, name, #name, parameters, arguments)

#define ALLOCATOR(type, name, parameters, arguments, bytes) \
    STORING_ALLOCATOR(type, name, parameters, arguments, bytes, result)

static void end_freed_lock(uintptr_t address)
{
    if (!mp_image_is_recording())
        return;
    mp_lock_destroyed(address);
    mp_order_lock_ended(address);
}

#define IS_DELETE(name) (MP_PROBE_##name >= MP_PROBE__ZdlPv)

/* Whether the block's end concerns the locks or the heap, which it does even if not measured. */
#define IS_WATCHED(name) \
    mp_unlikely(mp_may_be_sample((uintptr_t)block) || mp_free_may_end_locks(block, IS_DELETE(name)))

static inline void end_locks_in(void *block, bool is_delete)
{
    if (mp_free_may_end_locks(block, is_delete))
        mp_before_free(block, end_freed_lock);
}

/* The old block ends before the new one begins, so no peak has both. */
#define REALLOCATOR(name, parameters, arguments, bytes)                                          \
    TWINS(void *, name, name, name, parameters, arguments, bytes, mp_size_class, void *result =, \
          result, !result)                                                                       \
    MP_MEASURING void *watch_##name(MP_UNPACK parameters, __typeof__(void *(*)parameters) next,  \
                                    uintptr_t caller)                                            \
    {                                                                                            \
        end_locks_in(block, false);                                                              \
        mp_old_block old = mp_begin_resizing((uintptr_t)block, MP_FROM_ALLOCATOR);               \
        struct mp_heap_pick pick = {0};                                                          \
        if (!mp_is_off(MP_PROBE_##name) && mp_gap_ends_in(bytes))                                \
            pick = mp_pick_block(MP_PROBE_##name, bytes, MP_SLOT());                             \
        uint64_t stamp = mp_load(&mp_image.stamp);                                               \
        void *result =                                                                           \
            mp_is_off(MP_PROBE_##name) ? next arguments : MP_PASS_OR_MEASURE(name, arguments);   \
        if (old && stamp == mp_load(&mp_image.stamp))                                            \
            mp_end_resizing(old, result || !(bytes));                                            \
        if (pick.is_picked)                                                                      \
            mp_block_allocated(NEW_BLOCK(name, result, bytes), pick);                            \
        return result;                                                                           \
    }                                                                                            \
    MP_ROUTE(void *, name, parameters)                                                           \
    {                                                                                            \
        if (IS_WATCHED(name))                                                                    \
            return watch_##name(MP_UNPACK arguments, next, caller);                              \
        if (mp_unlikely(mp_is_off(MP_PROBE_##name)))                                             \
            return next arguments;                                                               \
        if (mp_gap_ends_in(bytes))                                                               \
            return watch_##name(MP_UNPACK arguments, next, caller);                              \
        return MP_PASS_OR_MEASURE(name, arguments);                                              \
    }                                                                                            \
    MP_EXPORT_ROUTE(void *, name, #name, parameters, arguments)

#define RELEASER(name, parameters, arguments)                                                    \
    TWINS(void, name, name, name, parameters, arguments, block, MP_NO_KEY, const int result = 0; \
          , , false)                                                                             \
    MP_INLINE void release_##name(MP_UNPACK parameters, __typeof__(void(*) parameters) next,     \
                                  uintptr_t caller)                                              \
    {                                                                                            \
        return mp_unlikely(mp_is_off(MP_PROBE_##name)) ? next arguments                          \
                                                       : MP_PASS_OR_MEASURE(name, arguments);    \
    }                                                                                            \
    MP_MEASURING void watch_##name(MP_UNPACK parameters, __typeof__(void(*) parameters) next,    \
                                   uintptr_t caller)                                             \
    {                                                                                            \
        end_locks_in(block, IS_DELETE(name));                                                    \
        mp_block_freed((uintptr_t)block, MP_FROM_ALLOCATOR);                                     \
        return release_##name(MP_UNPACK arguments, next, caller);                                \
    }                                                                                            \
    MP_ROUTE(void, name, parameters)                                                             \
    {                                                                                            \
        if (IS_WATCHED(name))                                                                    \
            return watch_##name(MP_UNPACK arguments, next, caller);                              \
        return release_##name(MP_UNPACK arguments, next, caller);                                \
    }                                                                                            \
    MP_EXPORT_ROUTE(void, name, #name, parameters, arguments)

ALLOCATOR(void *, malloc, (size_t size), (size), size)
ALLOCATOR(void *, calloc, (size_t count, size_t size), (count, size), product(count, size))
REALLOCATOR(realloc, (void *block, size_t size), (block, size), size)
REALLOCATOR(reallocarray, (void *block, size_t count, size_t size), (block, count, size),
            product(count, size))
STORING_ALLOCATOR(int, posix_memalign, (void **block, size_t alignment, size_t size),
                  (block, alignment, size), size, result ? NULL : *block)
ALLOCATOR(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(void *, memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(void *, valloc, (size_t size), (size), size)
ALLOCATOR(void *, pvalloc, (size_t size), (size), size)
RELEASER(free, (void *block), (block))

/* Each operator comes for one object and for an array. */
#define NEW(suffix, parameters, arguments)                        \
    ALLOCATOR(void *, _Znwm##suffix, parameters, arguments, size) \
    ALLOCATOR(void *, _Znam##suffix, parameters, arguments, size)
#define DELETE(suffix, parameters, arguments)       \
    RELEASER(_ZdlPv##suffix, parameters, arguments) \
    RELEASER(_ZdaPv##suffix, parameters, arguments)

NEW(, (size_t size), (size))
NEW(RKSt9nothrow_t, (size_t size, void *tag), (size, tag))
NEW(St11align_val_t, (size_t size, size_t alignment), (size, alignment))
NEW(St11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment, void *tag),
    (size, alignment, tag))
DELETE(, (void *block), (block))
DELETE(m, (void *block, size_t size), (block, size))
DELETE(RKSt9nothrow_t, (void *block, void *tag), (block, tag))
DELETE(St11align_val_t, (void *block, size_t alignment), (block, alignment))
DELETE(mSt11align_val_t, (void *block, size_t size, size_t alignment), (block, size, alignment))
DELETE(St11align_val_tRKSt9nothrow_t, (void *block, size_t alignment, void *tag),
       (block, alignment, tag))

#define DUMMY(like)                                                                            \
    TWINS(void *, dummy_##like, CALIBRATION, like, (size_t size), (size), size, mp_size_class, \
          void *result =, result, !result)                                                     \
    void *mp_dummy_##like(size_t size, void *(*next)(size_t))                                  \
    {                                                                                          \
        if (mp_likely(!mp_image.inline_stamp))                                                 \
            return pass_dummy_##like(size, next, MP_CALLER());                                 \
        return measure_dummy_##like(size, next, MP_CALLER());                                  \
    }

DUMMY(malloc)
DUMMY(_Znwm)
