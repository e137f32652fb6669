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

/* The same, but retires a record of another kind than `probe` takes: its memory was reused. */
struct mp_lock *mp_find_lock_for(uintptr_t address, uint32_t probe);

/* The table keeps room for contended locks after it has filled. */
enum mp_lock_need { MP_IF_RECORD_IS_FREE, MP_FOR_USE, MP_FOR_CONTENTION };

/* Gives the lock a record if it has none. */
struct mp_lock *mp_lock_in_use(uintptr_t address, uint32_t probe, uintptr_t caller,
                               enum mp_lock_need need);

/* A record for all locks of one name, which mp_find_lock() finds by `key`. */
struct mp_lock *mp_add_named_lock(uintptr_t key, uint32_t probe, const char *name, uint64_t shared);

void mp_lock_initialised(uintptr_t address, enum mp_lock_kind kind, uintptr_t caller);
void mp_lock_destroyed(uintptr_t address);
void mp_retire_locks_in(const struct mp_module *module);
