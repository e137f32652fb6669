#include "features/locks/lock_table.h"

#include "base/hash.h"
#include "probe/sites.h"
#include "probe/stacks.h"
#include "runtime/storage.h"

enum {
    CHAIN_BITS = 12,
    MOST_CONTENDED = MP_MAX_LOCKS - 1024, /* threads that add at once may overshoot */
};

static struct mp_lock *newest_in(mp_ref first, uintptr_t address)
{
    for (mp_ref ref = first; ref;) {
        struct mp_lock *lock = mp_at(ref);
        if (lock->address == address)
            return lock;
        ref = lock->next_in_chain;
    }
    return NULL;
}

static struct mp_lock *newest_at(uintptr_t address)
{
    mp_ref chains = mp_load_acquire(&mp_state->locks.chains);
    if (!chains)
        return NULL;
    return newest_in(mp_load_acquire((mp_ref *)mp_at(chains) + mp_hash_word(address, CHAIN_BITS)),
                     address);
}

struct mp_lock *mp_find_lock(uintptr_t address)
{
    struct mp_lock *lock = newest_at(address);
    return lock && !mp_load(&lock->retired) ? lock : NULL;
}

/* Processes that share a state each make the same locks anew, which would soon fill the table. */
static struct mp_lock *revive(uintptr_t address, enum mp_lock_kind kind, mp_ref site,
                              bool initialised)
{
    struct mp_lock *lock = mp_state->pool.earlier ? newest_at(address) : NULL;
    if (!lock || lock->kind != kind || lock->site != site || lock->initialised != initialised ||
        lock->module != mp_ref_of(mp_module_at(address & ~MP_USER_LOCK)))
        return NULL;
    mp_store(&lock->retired, 0);
    return lock;
}

static struct mp_lock *add(uintptr_t address, enum mp_lock_kind kind, uintptr_t caller,
                           bool initialised)
{
    mp_ref site = mp_deep_site_of_caller(caller);
    struct mp_lock *revived = revive(address, kind, site, initialised);
    if (revived)
        return revived;
    mp_ref *chains = mp_ensure(&mp_state->locks.chains, sizeof *chains << CHAIN_BITS, NULL);
    struct mp_lock *lock = chains ? mp_allocate_shared(sizeof *lock) : NULL;
    if (!lock)
        return NULL;
    lock->address = address;
    lock->kind = kind;
    lock->initialised = initialised;
    lock->partial = !initialised && mp_load(&mp_state->locks.overflowed);
    lock->site = site;
    lock->module = mp_ref_of(mp_module_at(address & ~MP_USER_LOCK));
    mp_ref *chain = &chains[mp_hash_word(address, CHAIN_BITS)];
    mp_ref first = mp_load_acquire(chain);
    do {
        struct mp_lock *rival = newest_in(first, address);
        if (rival && !mp_load(&rival->retired))
            return rival;
        lock->next_in_chain = first;
    } while (!mp_compare_exchange(chain, &first, mp_ref_of(lock)));
    mp_push_listed(&mp_state->locks.list, lock);
    return lock;
}

static void retire(struct mp_lock *lock)
{
    mp_store(&lock->retired, 1);
    for (mp_ref ref = mp_load_acquire(&lock->cells); ref;) {
        struct mp_cell *cell = mp_at(ref);
        mp_store(&cell->match, 0);
        ref = cell->next_of_lock;
    }
}

struct mp_lock *mp_find_lock_for(uintptr_t address, uint32_t probe)
{
    struct mp_lock *lock = mp_find_lock(address);
    if (!lock || lock->kind == mp_function_of(probe)->lock_kind)
        return lock;
    retire(lock);
    return NULL;
}

struct mp_lock *mp_lock_in_use(uintptr_t address, uint32_t probe, uintptr_t caller, bool contended)
{
    struct mp_lock *lock = mp_find_lock_for(address, probe);
    if (lock)
        return lock;
    if (mp_listed_count(&mp_state->locks.list) < (contended ? MOST_CONTENDED : MP_MOST_LOCKS))
        return add(address, mp_function_of(probe)->lock_kind, caller, false);
    mp_pass_limit(MP_LIMIT_LOCKS);
    return NULL;
}

static void retire_at(uintptr_t address)
{
    struct mp_lock *lock = mp_find_lock(address);
    if (lock)
        retire(lock);
}

void mp_lock_initialised(uintptr_t address, enum mp_lock_kind kind, uintptr_t caller)
{
    retire_at(address | MP_USER_LOCK);
    struct mp_lock *lock = newest_at(address);
    if (lock && !lock->cells && !lock->contention && !lock->partial) {
        /* Never taken, so there is nothing to keep apart. */
        lock->kind = kind;
        lock->initialised = 1;
        lock->site = mp_deep_site_of_caller(caller);
        lock->module = mp_ref_of(mp_module_at(address));
        mp_store(&lock->retired, 0);
        return;
    }
    if (lock && !lock->retired)
        retire(lock);
    if (mp_listed_count(&mp_state->locks.list) < MP_MOST_INITIALISED)
        add(address, kind, caller, true);
    else
        mp_pass_limit(MP_LIMIT_INITIALISED);
}

void mp_lock_destroyed(uintptr_t address)
{
    retire_at(address);
    retire_at(address | MP_USER_LOCK);
}

void mp_retire_locks_in(const struct mp_module *module)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_lock, lock, mp_state->locks.list)
        if (lock->module == mp_ref_of(module) && !lock->retired)
            retire(lock);
}
