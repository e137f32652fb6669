#include "features/locks/older_holds.h"

#include "base/hash.h"
#include "runtime/storage.h"

static mp_ref *chain_for(struct mp_older_holds *table, uintptr_t address)
{
    return &table->chains[mp_hash_word(address, MP_OLDER_HOLD_BITS)];
}

/* The link that leads to the latest hold of that lock, or else the 0 at the end of its chain. */
static mp_ref *link_to(struct mp_older_holds *table, uintptr_t address)
{
    mp_ref *link = chain_for(table, address);
    while (*link && ((struct mp_older_hold *)mp_at(*link))->held.address != address)
        link = &((struct mp_older_hold *)mp_at(*link))->next;
    return link;
}

static struct mp_held remove_at(struct mp_older_holds *table, mp_ref *link)
{
    struct mp_older_hold *hold = mp_at(*link);
    *link = hold->next;
    hold->next = table->unused;
    table->unused = mp_ref_of(hold);
    table->count--;
    return hold->held;
}

/* False in a signal handler that has interrupted a change: it must leave the chains alone. */
static bool begin_change(struct mp_older_holds *table)
{
    if (table->changing)
        return false;
    table->changing = 1;
    mp_compiler_barrier();
    if (mp_load(&table->outdated) && mp_exchange(&table->outdated, 0))
        for (mp_ref *chain = table->chains; table->count; chain++)
            while (*chain)
                remove_at(table, chain);
    return true;
}

static void end_change(struct mp_older_holds *table)
{
    mp_compiler_barrier();
    table->changing = 0;
}

static bool add(struct mp_thread *thread, struct mp_older_holds *table, struct mp_held held)
{
    /* An earlier hold of a lock that was free for this one was ended by another thread. */
    if (!(held.flags & (MP_HELD_SHARED | MP_HELD_AGAIN)))
        for (mp_ref *link; *(link = link_to(table, held.address));)
            remove_at(table, link);
    if (table->count == MP_MOST_HELD - MP_HELD_SLOTS)
        return false;
    struct mp_older_hold *hold = table->unused           ? mp_at(table->unused)
                                 : mp_storage_is_tight() ? NULL
                                                         : mp_allocate_own(thread, sizeof *hold);
    if (!hold)
        return false;
    table->unused = hold->next;
    hold->held = held;
    hold->held.since -= held.since ? thread->overhead : 0;
    mp_ref *chain = chain_for(table, held.address);
    hold->next = *chain;
    mp_store_release(chain, mp_ref_of(hold));
    table->count++;
    return true;
}

void mp_store_older_hold(struct mp_thread *thread, struct mp_held held)
{
    struct mp_older_holds *table = mp_ensure(&thread->locks.older_holds, sizeof *table, NULL);
    bool stored = false;
    if (table && begin_change(table)) {
        stored = add(thread, table, held);
        end_change(table);
    }
    if (!stored)
        mp_pass_limit(MP_LIMIT_HELD);
}

/* NULL if it has none. */
static struct mp_older_holds *table_in_use(const struct mp_thread *thread)
{
    struct mp_older_holds *table = mp_at(thread->locks.older_holds);
    return thread->locks.older_holds && table->count && !mp_load(&table->outdated) ? table : NULL;
}

bool mp_take_older_hold(struct mp_thread *thread, uintptr_t address, struct mp_held *held)
{
    struct mp_older_holds *table = table_in_use(thread);
    if (!table || !begin_change(table))
        return false;
    mp_ref *link = link_to(table, address);
    bool found = *link;
    if (found)
        *held = mp_older_hold_now(thread, remove_at(table, link));
    end_change(table);
    return found;
}

bool mp_holds_lock(const struct mp_thread *thread, uintptr_t address)
{
    for (uint32_t i = 0; i < MP_MIN(thread->locks.held_count, (uint32_t)MP_HELD_SLOTS); i++)
        if (thread->locks.held[i].address == address)
            return true;
    struct mp_older_holds *table = table_in_use(thread);
    return table && !table->changing && *link_to(table, address);
}

bool mp_holds_any_lock(const struct mp_thread *thread)
{
    return thread->locks.held_count || table_in_use(thread);
}
