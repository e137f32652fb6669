#include "features/locks/lock_rules.h"

#include "base/hash.h"
#include "base/text.h"
#include "features/locks/mappings.h"
#include "loader/dynamic.h"

#include <errno.h>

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

struct mp_target mp_named_target_of(uint32_t probe, uint64_t argument, uintptr_t caller)
{
    const struct mp_lock_rules *rules = mp_rules_of(probe);
    uintptr_t address = argument & MP_DETAIL_VALUE_MASK;
    uint64_t group = number_at(address + rules->group_offset, rules->group_size);
    struct mp_target target = {.key = mp_key_of_holds(probe, argument),
                               .row = mp_row_of_group(rules, group),
                               .shared = mp_is_for_groups(rules) ? identity_of(rules, address) : 0};
    target.lock = mp_find_lock(target.row);
    if (!target.lock && caller)
        target.lock = add_group(probe, target, group);
    return target;
}
