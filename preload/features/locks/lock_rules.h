/* Which lock a call to a user's lock function is about. */
#pragma once

#include "base/hash.h"
#include "features/locks/lock_table.h"

struct mp_target {
    uint64_t key;         /* of its holds */
    uint64_t row;         /* of its record, which it may share with the others of its group */
    uint64_t shared;      /* of its queue, if that is not in the record */
    struct mp_lock *lock; /* may be NULL */
};

/* All zeros for a function without any. */
MP_INLINE const struct mp_lock_rules *mp_rules_of(uint32_t probe)
{
    static const struct mp_lock_rules none;
    mp_ref rules = mp_load_acquire(&mp_function_of(probe)->rules);
    return rules ? mp_at(rules) : &none;
}

static inline bool mp_is_for_groups(const struct mp_lock_rules *rules)
{
    return rules->group_size || rules->tag_size;
}

static inline uint64_t mp_user_key(uint64_t value)
{
    return (value & MP_DETAIL_VALUE_MASK) | MP_USER_LOCK;
}

static inline uint64_t mp_row_of_group(const struct mp_lock_rules *rules, uint64_t group)
{
    return mp_user_key(mp_mix(rules->name_hash, group) | 1);
}

/* The `key` of a call's target. */
MP_INLINE uint64_t mp_key_of_holds(uint32_t probe, uint64_t argument)
{
    const struct mp_lock_rules *rules = mp_rules_of(probe);
    return *rules->name && !mp_is_for_groups(rules) ? mp_row_of_group(rules, 0)
                                                    : mp_user_key(argument);
}

/* mp_target_of() for a lock that its rules name. */
struct mp_target mp_named_target_of(uint32_t probe, uint64_t argument, uintptr_t caller);

/* With a `caller`, the lock gets a record if it has none. */
MP_INLINE struct mp_target mp_target_of(uint32_t probe, uint64_t argument, uintptr_t caller)
{
    const struct mp_lock_rules *rules = mp_rules_of(probe);
    if (*rules->name && (!mp_is_for_groups(rules) || argument & MP_DETAIL_VALUE_MASK))
        return mp_named_target_of(probe, argument, caller);
    uint64_t key = mp_user_key(argument);
    struct mp_lock *lock = mp_find_lock(key);
    if (!lock && caller)
        lock = mp_lock_in_use(key, probe, caller, MP_FOR_USE);
    return (struct mp_target){key, key, lock ? lock->shared : 0, lock};
}

/* What a call with those arguments counts as. */
static inline uint32_t mp_probe_for_mode(uint32_t probe, const uint64_t *arguments)
{
    const struct mp_function *function = mp_function_of(probe);
    const struct mp_lock_rules *rules = mp_at(function->rules);
    return function->rules && rules->reader_probe && (uint8_t)arguments[rules->shared_if - 1]
               ? rules->reader_probe
               : probe;
}
