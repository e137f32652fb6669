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

static inline bool mp_is_for_groups(const struct mp_lock_rules *rules)
{
    return rules->group_size || rules->tag_size;
}

static inline uint64_t mp_row_of_group(const struct mp_lock_rules *rules, uint64_t group)
{
    return mp_user_key(mp_mix(rules->name_hash, group) | 1);
}

/* The `key` of a call's target. */
MP_INLINE uint64_t mp_key_of_holds(const struct mp_lock_rules *rules, uint64_t argument)
{
    return *rules->name && !mp_is_for_groups(rules) ? mp_row_of_group(rules, 0)
                                                    : mp_user_key(argument);
}

/* `size` is at most 8. */
MP_INLINE uint64_t mp_number_at(uintptr_t address, size_t size)
{
    uint64_t number = 0;
    while (size--)
        number = number << 8 | ((const uint8_t *)address)[size];
    return number;
}

/* What a lock of a group is known by, in any process. */
uint64_t mp_identity_in_group(const struct mp_lock_rules *rules, uintptr_t address);

/* Finds the record of a row, or with a `caller` makes one. It becomes a recent one. */
struct mp_lock *mp_look_up_row(uint32_t probe, uint64_t row, uint64_t group, uintptr_t caller);

MP_INLINE mp_ref *mp_place_of_recent(uint64_t row)
{
    return &mp_self.thread->locks.recent[mp_hash_word(row, MP_RECENT_LOCK_BITS)];
}

/* For a registered thread. With a `caller`, the lock gets a record if it has none. */
MP_INLINE struct mp_target mp_target_of(uint32_t probe, const struct mp_lock_rules *rules,
                                        uint64_t argument, uintptr_t caller)
{
    uintptr_t address = argument & MP_DETAIL_VALUE_MASK;
    uint64_t key = mp_key_of_holds(rules, argument), group = 0;
    struct mp_target target = {.key = key, .row = key};
    if (mp_is_for_groups(rules) && address) {
        group = mp_number_at(address + rules->group_offset, rules->group_size);
        target.row = mp_row_of_group(rules, group);
        target.shared = mp_identity_in_group(rules, address);
    }
    mp_ref recent = mp_load(mp_place_of_recent(target.row));
    target.lock = mp_likely(recent && mp_is_record_of(mp_at(recent), target.row))
                      ? mp_at(recent)
                      : mp_look_up_row(probe, target.row, group, caller);
    if (!*rules->name && target.lock)
        target.shared = target.lock->shared;
    return target;
}

/* What a call with those arguments counts as. */
static inline uint32_t mp_probe_for_mode(uint32_t probe, const uint64_t *arguments)
{
    const struct mp_lock_rules *rules = mp_rules_of(probe);
    return rules->reader_probe && (uint8_t)arguments[rules->shared_if - 1] ? rules->reader_probe
                                                                           : probe;
}
