#include "features/locks/lock_index.h"

#include "base/hash.h"
#include "runtime/storage.h"

enum { CHAIN_BITS = 12, ENTRIES_PER_LINK = 15 };

/* Links never leave their chain, so a looker cannot be led astray. An entry of 0 is free. */
struct link {
    mp_ref next;
    mp_ref entries[ENTRIES_PER_LINK];
};

static mp_ref *chain_of(mp_ref chains, uint64_t address)
{
    return (mp_ref *)mp_at(chains) + mp_hash_word(address, CHAIN_BITS);
}

/* The first entry of a record with that address. Entries fill from the start of a chain. */
MP_INLINE mp_ref *entry_at(const mp_ref *chain, uint64_t address, struct mp_lock **lock)
{
    for (mp_ref at = mp_load_acquire(chain); at;) {
        struct link *link = mp_at(at);
        for (size_t i = 0; i < ENTRIES_PER_LINK; i++) {
            mp_ref ref = __atomic_load_n(&link->entries[i], __ATOMIC_SEQ_CST);
            *lock = mp_at(ref);
            if (ref && mp_load(&(*lock)->address) == address)
                return &link->entries[i];
        }
        at = mp_load_acquire(&link->next);
    }
    *lock = NULL;
    return NULL;
}

struct mp_lock *mp_indexed_lock(uint64_t address)
{
    mp_ref chains = mp_load_acquire(&mp_state->locks.chains);
    struct mp_lock *lock = NULL;
    if (chains)
        entry_at(chain_of(chains, address), address, &lock);
    return lock;
}

static bool claim(mp_ref *entry, mp_ref expected, struct mp_lock *lock)
{
    lock->entry = mp_ref_of(entry);
    return __atomic_compare_exchange_n(entry, &expected, mp_ref_of(lock), false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static bool claim_free_entry(mp_ref *place, struct mp_lock *lock)
{
    for (struct link *link; (link = mp_ensure(place, sizeof *link, NULL)); place = &link->next)
        for (size_t i = 0; i < ENTRIES_PER_LINK; i++)
            if (!mp_load(&link->entries[i]) && claim(&link->entries[i], 0, lock))
                return true;
    return false;
}

struct mp_lock *mp_index_lock(struct mp_lock *lock)
{
    if (!mp_ensure(&mp_state->locks.chains, sizeof(mp_ref) << CHAIN_BITS, NULL))
        return NULL;
    mp_ref *chain = chain_of(mp_state->locks.chains, lock->address);
    for (;;) {
        struct mp_lock *found;
        mp_ref *entry = entry_at(chain, lock->address, &found);
        if (found == lock)
            return lock;
        mp_unindex_lock(lock);
        if (found && mp_load_acquire(&found->retired) == MP_LOCK_ALIVE)
            return found;
        if (found)
            claim(entry, mp_ref_of(found), lock);
        else if (!claim_free_entry(chain, lock))
            return NULL;
    }
}

void mp_unindex_lock(struct mp_lock *lock)
{
    mp_ref own = mp_ref_of(lock);
    if (lock->entry)
        mp_compare_exchange((mp_ref *)mp_at(lock->entry), &own, 0);
    lock->entry = 0;
}
