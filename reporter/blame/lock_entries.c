/* Which of the listed locks each lock of a section is, and what it is called. */
#include "blame/futex_locks.h"
#include "blame/lock_names.h"
#include "blame/lock_survey.h"

#include <inttypes.h>

/* Of a lock's waiting: with less of it, the site of its first use may be an earlier lock's. */
#define LEAST_SHARE_OF_ORIGIN 0.1

void mp_see_in(const struct mp_gathering *g, struct mp_seen_in *seen_in, uint64_t unmeasured,
               double *recorded_ns)
{
    seen_in->several |= seen_in->image && seen_in->image != g->section->image;
    seen_in->image = g->section->image;
    seen_in->unmeasured_ns = MP_MAX(seen_in->unmeasured_ns, unmeasured * g->tick_ns);
    uint64_t recorded = g->section->clock.recorded - g->section->clock.vacant;
    *recorded_ns = (recorded - MP_MIN(unmeasured, recorded)) * g->tick_ns;
    seen_in->longest_ns = MP_MAX(seen_in->longest_ns, *recorded_ns);
}

/* Takes over both strings. */
static struct mp_tracked_lock *find_lock(struct mp_locks *locks, char *identity, char *name)
{
    struct mp_tracked_lock *entry;
    HASH_FIND_STR(locks->lock_table, identity, entry);
    if (entry) {
        free(identity);
        free(name);
        return entry;
    }
    entry = mp_allocate(1, sizeof *entry);
    entry->identity = identity;
    entry->name = name;
    HASH_ADD_KEYPTR(hh, locks->lock_table, identity, strlen(identity), entry);
    *MP_PUSH(locks->locks) = entry;
    return entry;
}

static struct mp_tracked_lock *overflow_entry(const struct mp_gathering *g)
{
    struct mp_tracked_lock *entry = find_lock(g->locks, mp_strdup("overflow"),
                                              mp_strdup("(other locks: too many to keep apart)"));
    if (!entry->kind)
        entry->kind = mp_strdup("overflow");
    entry->overflow = entry->gain.is_by_waiting = true;
    mp_see_in(g, &entry->seen_in, mp_surveyed(g, NULL)->unmeasured, &entry->recorded_ns);
    return entry;
}

/* Nothing says when a std::mutex dies, so whoever first used its address may have had another. */
static const struct mp_dump_site *site_of_contention(const struct mp_gathering *g,
                                                     const struct mp_dump_lock *lock)
{
    const struct mp_surveyed_lock *known = mp_surveyed(g, lock);
    if (lock->initialised || lock->shared || known->is_gil || !known->worst_waiter ||
        known->ticks_of_origin >= LEAST_SHARE_OF_ORIGIN * known->waited_ticks ||
        mp_lock_symbol(g->symbolizer, g->section, lock))
        return NULL;
    const struct mp_dump_blame *worst = NULL;
    for (const struct mp_dump_blame *blame = lock->blames; blame; blame = blame->next)
        worst = blame->site && (!worst || blame->ticks > worst->ticks) ? blame : worst;
    const struct mp_dump_site *site = worst ? worst->site : known->worst_waiter;
    /* A wrapper would say less than a site that may be another lock's. */
    return mp_stack_is_own(mp_place_of_site(g->symbolizer, g->section, site)) ||
                   !mp_stack_is_own(mp_place_of_site(g->symbolizer, g->section, lock->site))
               ? site
               : NULL;
}

/* A name, and the stack whose key is yet to be added to it, if any. */
struct naming {
    char *name;
    const struct mp_stack *ending;
};

static struct naming naming_of(const struct mp_gathering *g, const struct mp_dump_lock *lock)
{
    bool by_site = g->locks->options.by_site;
    if (mp_surveyed(g, lock)->is_gil)
        return (struct naming){mp_strdup(MP_GIL_NAME), NULL};
    if (!lock->site || !mp_lock_goes_by_origin(g->symbolizer, g->section, lock, by_site))
        return (struct naming){
            (by_site ? mp_lock_family : mp_lock_name)(g->symbolizer, g->section, lock), NULL};
    const struct mp_dump_site *contended = site_of_contention(g, lock);
    const struct mp_dump_site *site = contended ? contended : lock->site;
    if (mp_is_kind(lock, "futex"))
        return (struct naming){mp_strdup("futex lock contended in "),
                               mp_caller_of_futex_lock(g->symbolizer, g->section,
                                                       mp_surveyed(g, lock)->worst_waiter
                                                           ? mp_surveyed(g, lock)->worst_waiter
                                                           : site)};
    return (struct naming){mp_sprintf("%s %s in ", mp_lock_noun(lock->kind),
                                      contended           ? "contended"
                                      : lock->initialised ? "initialised"
                                                          : "first used"),
                           mp_place_of_site(g->symbolizer, g->section, site)};
}

static char *identity_of(const struct mp_gathering *g, const struct mp_dump_lock *lock,
                         struct naming naming)
{
    const struct mp_section *section = g->section;
    const char *ending = naming.ending ? naming.ending->identity : "";
    if (lock->shared && !(g->locks->options.by_site && lock->name))
        return mp_sprintf("shared %" PRIx64 " %" PRIx64 " %s %s", lock->name ? section->run : 0,
                          lock->shared, lock->kind, section->host);
    if (g->locks->options.by_site)
        return mp_sprintf("%s %s%s", lock->kind, naming.name, ending);
    if (mp_surveyed(g, lock)->is_summed)
        return mp_sprintf("%" PRIx64 " %s %s%s", section->image, lock->kind, naming.name, ending);
    return mp_sprintf("%" PRIx64 " %" PRIu64, section->image, lock->id);
}

static void set_origin(const struct mp_gathering *g, struct mp_tracked_lock *entry,
                       const struct mp_dump_lock *lock, struct naming naming)
{
    free(entry->name);
    entry->name = mp_strdup(naming.name);
    entry->name_ending = naming.ending;
    entry->origin = lock->site ? mp_symbolize_site(g->symbolizer, g->section, lock->site) : NULL;
    entry->initialised = lock->initialised;
}

static void describe(const struct mp_gathering *g, struct mp_tracked_lock *entry,
                     const struct mp_dump_lock *lock)
{
    bool is_gil = mp_surveyed(g, lock)->is_gil;
    entry->kind = mp_strdup(is_gil ? "gil" : lock->kind);
    entry->gil = is_gil;
    entry->parks_idlers = mp_parks_idlers(g->symbolizer, g->section, lock);
    entry->pid = g->section->pid;
    entry->address = lock->address;
    entry->is_group = lock->name && lock->shared;
    entry->is_shared = lock->shared;
}

static struct mp_tracked_lock *named_entry(const struct mp_gathering *g,
                                           const struct mp_dump_lock *lock)
{
    const struct mp_section *section = g->section;
    const struct mp_surveyed_lock *known = mp_surveyed(g, lock);
    struct naming naming = naming_of(g, lock);
    struct mp_tracked_lock *entry = find_lock(g->locks, identity_of(g, lock, naming), NULL);
    if (!entry->kind || (entry->is_shared && lock->initialised && !entry->initialised))
        set_origin(g, entry, lock, naming);
    free(naming.name);
    if (!entry->kind)
        describe(g, entry, lock);
    entry->instances = entry->is_shared ? 1 : entry->instances + 1 + lock->earlier;
    entry->pid = entry->pid == section->pid && !section->earlier ? entry->pid : 0;
    entry->address =
        entry->address == lock->address && (!lock->earlier || lock->module) ? entry->address : 0;
    entry->partial |= lock->partial;
    entry->releases_unseen |= known->releases_unseen;
    entry->only_waits |= lock->only_waits || mp_is_kind(lock, "futex") ||
                         mp_is_kind(lock, "once") ||
                         (mp_is_kind(lock, "semaphore") && g->tries_semaphores);
    entry->handover_ns += (double)lock->handover * g->tick_ns;
    mp_add_to_gain(&entry->gain, section, lock, known->waited_ticks);
    if (known->is_wrapped && known->waited_ticks > 0) {
        entry->wrapped_ns += known->waited_ticks * g->tick_ns;
        /* Its path takes the wait for the lock around it to be another, which would remain. */
        entry->gain.is_off_path = true;
    }
    mp_see_in(g, &entry->seen_in, known->unmeasured, &entry->recorded_ns);
    return entry;
}

struct mp_tracked_lock *mp_entry_of(const struct mp_gathering *g, const struct mp_dump_lock *lock)
{
    struct mp_surveyed_lock *known = mp_surveyed(g, lock);
    if (!known->entry)
        known->entry = lock ? named_entry(g, lock) : overflow_entry(g);
    return known->entry;
}

struct mp_tracked_lock *mp_entry_of_parking(const struct mp_gathering *g,
                                            const struct mp_stack *waiter)
{
    uint64_t image = g->locks->options.by_site ? 0 : g->section->image;
    struct mp_tracked_lock *entry =
        find_lock(g->locks, mp_sprintf("parking %" PRIx64 " %s", image, waiter->identity),
                  mp_strdup("futex lock contended in "));
    if (!entry->kind) {
        entry->kind = mp_strdup("futex");
        entry->pid = g->section->pid;
    }
    entry->pid = entry->pid == g->section->pid ? entry->pid : 0;
    entry->name_ending = waiter;
    entry->is_group = entry->only_waits = entry->gain.is_by_waiting = true;
    mp_see_in(g, &entry->seen_in, 0, &entry->recorded_ns);
    return entry;
}
