/* Which lock a call to a user's lock function is about. */
#pragma once

#include "features/locks/lock_table.h"

struct mp_target {
    uint64_t key;         /* of its holds */
    uint64_t row;         /* of its record, which it may share with the others of its group */
    uint64_t shared;      /* of its queue, if that is not in the record */
    struct mp_lock *lock; /* may be NULL */
};

/* All zeros for a function without any. */
const struct mp_lock_rules *mp_rules_of(uint32_t probe);

static inline bool mp_is_for_groups(const struct mp_lock_rules *rules)
{
    return rules->group_size || rules->tag_size;
}

/* The `key` of a call's target. */
uint64_t mp_key_of_holds(uint32_t probe, uint64_t argument);

/* With a `caller`, the lock gets a record if it has none. */
struct mp_target mp_target_of(uint32_t probe, uint64_t argument, uintptr_t caller);

/* What a call with those arguments counts as. */
static inline uint32_t mp_probe_for_mode(uint32_t probe, const uint64_t *arguments)
{
    const struct mp_function *function = mp_function_of(probe);
    const struct mp_lock_rules *rules = mp_at(function->rules);
    return function->rules && rules->reader_probe && (uint8_t)arguments[rules->shared_if - 1]
               ? rules->reader_probe
               : probe;
}
