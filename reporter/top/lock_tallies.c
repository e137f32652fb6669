#include "top/lock_tallies.h"

#include "blame/lock_survey.h"
#include "profile/buckets.h"

enum { ACQUISITIONS, BLAME, BLAME_OF_READER, FIRST_FUNCTION };

struct mp_lock_tally *mp_find_tally(struct mp_lock_tally *table, const struct mp_tally_key *key)
{
    struct mp_lock_tally *tally;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the key has no padding */
    HASH_FIND(hh, table, key, sizeof *key, tally);
    return tally;
}

static struct mp_lock_tally *tally_of(struct mp_lock_tally **table, const struct mp_dump_lock *lock,
                                      struct mp_tally_key key)
{
    key.lock = lock ? lock->id + 1 : 0;
    struct mp_lock_tally *tally = mp_find_tally(*table, &key);
    if (!tally) {
        tally = mp_allocate(1, sizeof *tally);
        tally->key = key;
        tally->lock = lock;
        HASH_ADD(hh, *table, key, sizeof key, tally);
    }
    return tally;
}

static uint64_t id_of(const struct mp_dump_site *site)
{
    return site ? site->id : 0;
}

/* Whether a wait is for a lock depends on its function and its site. */
static struct mp_lock_tally *tally_of_call(struct mp_lock_tally **table,
                                           const struct mp_dump_function *function,
                                           const struct mp_dump_lock *lock,
                                           const struct mp_dump_site *site)
{
    struct mp_tally_key key = {.what = ACQUISITIONS};
    if (function->role == MP_ROLE_WAIT)
        key = (struct mp_tally_key){.what = FIRST_FUNCTION + function->id, .site = id_of(site)};
    struct mp_lock_tally *tally = tally_of(table, lock, key);
    tally->function = function;
    tally->site = site;
    return tally;
}

static bool is_waiting(const struct mp_dump_function *function, const struct mp_dump_lock *lock,
                       bool contended)
{
    if (function->role == MP_ROLE_WAIT)
        return contended || !mp_is_kind(lock, "semaphore");
    return contended && mp_role_waits_for_lock(function->role);
}

static double slow_ticks(const struct mp_section *section, const struct mp_dump_histogram *time)
{
    double ticks = 0;
    for (size_t i = 0; i < time->bucket_count; i++) {
        double each = (double)mp_bucket_lowest(time->buckets[i].index);
        if (mp_section_ns(section, each) >= MP_SLOW_ACQUISITION_NS)
            ticks += each * (double)time->buckets[i].count;
    }
    return ticks;
}

static void add_row(struct mp_lock_tally **table, const struct mp_section *section,
                    const struct mp_dump_row *row)
{
    const struct mp_dump_function *function = row->function;
    struct mp_lock_tally *tally = tally_of_call(table, function, row->lock, row->site);
    double weight = mp_dump_weight(row->sampling);
    if (is_waiting(function, row->lock, row->contended))
        tally->waited += (double)row->time.sum * weight;
    if (function->binding != MP_BINDING_PRELOAD && mp_role_waits_for_lock(function->role))
        tally->slow += slow_ticks(section, &row->time) * weight;
    tally->timed += row->time.count;
    tally->timed_holds += row->hold.count;
    tally->hold += (double)row->hold.sum * weight;
    tally->holds += (double)row->hold.count * weight;
    tally->hold_probes += row->probes.hold * weight;
    tally->holds_sampled |= function->skipped > 0;
}

static void add_held(struct mp_lock_tally **table, const struct mp_section *section,
                     const struct mp_dump_held *held)
{
    struct mp_lock_tally *tally =
        tally_of(table, held->lock, (struct mp_tally_key){.what = ACQUISITIONS});
    tally->holding += (double)mp_open_recorded_ticks(
        section, &(struct mp_dump_open){.clocked = held->clocked, .start = held->since});
    if (!tally->held || held->since < tally->held->since)
        tally->held = held;
}

static void add_thread(struct mp_lock_tally **table, const struct mp_section *section,
                       const struct mp_dump_thread *thread)
{
    for (const struct mp_dump_row *row = thread->rows; row; row = row->next)
        if (mp_concerns_locks(row))
            add_row(table, section, row);
    for (const struct mp_dump_open *open = thread->open; open; open = open->next)
        if (is_waiting(open->function, open->lock, open->contended))
            tally_of_call(table, open->function, open->lock, open->site)->waiting +=
                (double)mp_open_recorded_ticks(section, open);
    for (const struct mp_dump_held *held = thread->held; held; held = held->next)
        if (held->lock)
            add_held(table, section, held);
}

struct mp_lock_tally *mp_tally_locks(const struct mp_section *section)
{
    struct mp_lock_tally *table = NULL;
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        add_thread(&table, section, thread);
    for (const struct mp_dump_lock *lock = section->locks; lock; lock = lock->next)
        for (const struct mp_dump_blame *blame = lock->blames; blame; blame = blame->next) {
            struct mp_lock_tally *tally =
                tally_of(&table, lock,
                         (struct mp_tally_key){.what = blame->shared ? BLAME_OF_READER : BLAME,
                                               .site = id_of(blame->site),
                                               .waiter = id_of(blame->waiter)});
            tally->blame = blame;
            /* A hold that kept another process waiting may have no ticks here. */
            tally->blamed += (double)blame->ticks + (double)blame->holds;
        }
    return table;
}
