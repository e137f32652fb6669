/* The process's locks, by mp_lock_key(). One that is destroyed or initialised again is new. */
#pragma once

#include "runtime/registry.h"

static inline uint64_t mp_user_key(uint64_t value)
{
    return (value & MP_DETAIL_VALUE_MASK) | MP_USER_LOCK;
}

static inline uint64_t mp_lock_key(uint32_t probe, uint64_t address)
{
    return mp_function_of(probe)->lock_kind == MP_KIND_USER ? mp_user_key(address)
                                                            : address & MP_DETAIL_VALUE_MASK;
}

/* A record may be taken over for another address at any time. */
MP_INLINE bool mp_is_record_of(const struct mp_lock *lock, uintptr_t address)
{
    return !mp_load_acquire(&lock->retired) && mp_load(&lock->address) == address;
}

/* All zeros for a function without any. */
MP_INLINE const struct mp_lock_rules *mp_rules_of(uint32_t probe)
{
    static const struct mp_lock_rules none;
    mp_ref rules = mp_load_acquire(&mp_function_of(probe)->rules);
    return rules ? mp_at(rules) : &none;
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
