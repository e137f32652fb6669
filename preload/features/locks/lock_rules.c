#include "features/locks/lock_rules.h"

#include "base/hash.h"
#include "base/text.h"
#include "features/locks/mappings.h"
#include "loader/dynamic.h"

#include <errno.h>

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

static MP_COLD struct mp_lock *add_group(uint32_t probe, uint64_t row, uint64_t group)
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
    return mp_add_named_lock(row, probe, name, mp_is_for_groups(rules) ? row : 0);
}

uint64_t mp_identity_in_group(const struct mp_lock_rules *rules, uintptr_t address)
{
    uint64_t identity =
        rules->tag_size ? rules->name_hash : mp_shared_identity(address, UINT64_MAX);
    for (size_t at = 0; at < rules->tag_size; at += sizeof identity)
        identity = mp_mix(
            identity, mp_number_at(address + at, MP_MIN(rules->tag_size - at, sizeof identity)));
    /* A group's record cannot hold the queues of all its locks. */
    return identity ? identity : mp_mix(mp_state->pid, address);
}

struct mp_lock *mp_look_up_row(uint32_t probe, uint64_t row, uint64_t group, uintptr_t caller)
{
    /* A group's function that is given NULL has no name to offer. */
    bool is_named = *mp_rules_of(probe)->name && row != mp_user_key(0);
    struct mp_lock *lock =
        is_named || !caller ? mp_find_lock(row) : mp_lock_in_use(row, probe, caller, MP_FOR_USE);
    if (!lock && is_named && caller)
        lock = add_group(probe, row, group);
    /* A signal handler may have forked. */
    if (lock && mp_thread_is_registered())
        mp_store(mp_place_of_recent(row), mp_ref_of(lock));
    return lock;
}
