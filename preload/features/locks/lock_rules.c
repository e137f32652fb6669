#include "features/locks/lock_rules.h"

#include "base/hash.h"
#include "base/text.h"
#include "features/locks/mappings.h"
#include "loader/dynamic.h"

#include <errno.h>

const struct mp_lock_rules *mp_rules_of(uint32_t probe)
{
    static const struct mp_lock_rules none;
    mp_ref rules = mp_load_acquire(&mp_function_of(probe)->rules);
    return rules ? mp_at(rules) : &none;
}

/* `size` is at most 8. */
static uint64_t number_at(uintptr_t address, size_t size)
{
    uint64_t number = 0;
    mp_copy(&number, (const void *)address, size);
    return number;
}

static const char *ask_program(const struct mp_lock_rules *rules, uint64_t group)
{
    const char *(*namer)(uint64_t, uint64_t) = NULL;
    for (const struct link_map *at = mp_first_object(); at && *rules->namer && !namer;
         at = at->l_next)
        namer = mp_dynamic_function(at, rules->namer);
    if (!namer)
        return NULL;
    return rules->namer_takes_two ? namer(rules->namer_argument, group) : namer(group, 0);
}

static MP_COLD struct mp_lock *add_group(uint32_t probe, struct mp_target target, uint64_t group)
{
    const struct mp_lock_rules *rules = mp_rules_of(probe);
    char name[2 * MP_RULE_NAME_SIZE];
    struct mp_aside aside;
    mp_step_aside(&aside);
    int errno_before = errno;
    const char *given = rules->group_size ? ask_program(rules, group) : "";
    if (given)
        mp_format(name, sizeof name, "%s%s", rules->name, given);
    else
        mp_format(name, sizeof name, "%s%lu", rules->name, group);
    errno = errno_before;
    mp_step_back(&aside);
    return mp_add_named_lock(target.row, probe, name, target.shared ? target.row : 0);
}

static uint64_t identity_of(const struct mp_lock_rules *rules, uintptr_t address)
{
    uint64_t identity =
        rules->tag_size ? rules->name_hash : mp_shared_identity(address, UINT64_MAX);
    for (size_t at = 0; at < rules->tag_size; at += sizeof identity)
        identity = mp_mix(identity,
                          number_at(address + at, MP_MIN(rules->tag_size - at, sizeof identity)));
    /* A group's record cannot hold the queues of all its locks. */
    return identity ? identity : mp_mix(mp_state->pid, address);
}

static uint64_t key_of(uint64_t value)
{
    return (value & MP_DETAIL_VALUE_MASK) | MP_USER_LOCK;
}

static uint64_t row_of(const struct mp_lock_rules *rules, uint64_t group)
{
    return key_of(mp_mix(rules->name_hash, group) | 1);
}

uint64_t mp_key_of_holds(uint32_t probe, uint64_t argument)
{
    const struct mp_lock_rules *rules = mp_rules_of(probe);
    return *rules->name && !mp_is_for_groups(rules) ? row_of(rules, 0) : key_of(argument);
}

struct mp_target mp_target_of(uint32_t probe, uint64_t argument, uintptr_t caller)
{
    const struct mp_lock_rules *rules = mp_rules_of(probe);
    uintptr_t address = argument & MP_DETAIL_VALUE_MASK;
    struct mp_target target = {.key = mp_key_of_holds(probe, argument), .row = key_of(address)};
    bool is_group = mp_is_for_groups(rules);
    if (!*rules->name || (is_group && !address)) {
        target.lock = caller ? mp_lock_in_use(target.row, probe, caller, MP_FOR_USE)
                             : mp_find_lock(target.row);
        target.shared = target.lock ? target.lock->shared : 0;
        return target;
    }
    uint64_t group = number_at(address + rules->group_offset, rules->group_size);
    target.row = row_of(rules, group);
    if (is_group)
        target.shared = identity_of(rules, address);

    target.lock = mp_find_lock(target.row);
    if (!target.lock && caller)
        target.lock = add_group(probe, target, group);
    return target;
}
