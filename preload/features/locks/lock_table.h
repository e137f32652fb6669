/* The process's locks, by mp_lock_key(). One that is destroyed or initialised again is new. */
#pragma once

#include "runtime/registry.h"

static inline uint64_t mp_lock_key(uint32_t probe, uint64_t address)
{
    bool is_users = mp_function_of(probe)->lock_kind == MP_KIND_USER;
    return (address & MP_DETAIL_VALUE_MASK) | (is_users ? MP_USER_LOCK : 0);
}

/* NULL if the address has no record, or only a retired one. */
struct mp_lock *mp_find_lock(uintptr_t address);

/*
 * The same, but a record of another kind than `probe` works on is retired: its memory was reused.
 */
struct mp_lock *mp_find_lock_for(uintptr_t address, uint32_t probe);

/* Adds a record if there is none. The table keeps room for contended locks after it has filled. */
struct mp_lock *mp_lock_in_use(uintptr_t address, uint32_t probe, uintptr_t caller, bool contended);

void mp_lock_initialised(uintptr_t address, enum mp_lock_kind kind, uintptr_t caller);
void mp_lock_destroyed(uintptr_t address);
void mp_retire_locks_in(const struct mp_module *module);
