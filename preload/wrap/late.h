/* Real functions that were not there at the start, such as operator new in a C program. */
#pragma once

#include "runtime/next.h"

/* What `caller` would have been bound to without measure.so. Never NULL. */
MP_COLD void *mp_find_next_late(uint32_t index, uintptr_t caller);

/* Forgets what pointed into objects that have gone. Takes the loader's lock. */
void mp_forget_unloaded(void);

MP_INLINE void *mp_next_for(uint32_t index, uintptr_t caller)
{
    void *next = mp_load(&mp_next[index]);
    return mp_likely(next) ? next : mp_find_next_late(index, caller);
}

/* The real `symbol`, with its type, in its own wrapper. */
#define MP_NEXT(symbol) \
    ((__typeof__(symbol) *)mp_next_for(MP_PROBE_##symbol, (uintptr_t)__builtin_return_address(0)))
