/* Adds one section's rows to the locks and waits. */
#include "base/compiler.h"
#include "blame/futex_locks.h"
#include "blame/lock_names.h"
#include "blame/lock_survey.h"
#include "profile/buckets.h"

/* The waiting for a shared lock may all be in other sections, and that for a user's lock unseen. */
static bool is_wanted(const struct mp_gathering *g, const struct mp_dump_lock *lock)
{
    const struct mp_surveyed_lock *known = mp_surveyed(g, lock);
    return known->waited_ticks * g->tick_ns >= g->locks->options.least_wait_ns ||
           known->releases_unseen || (lock && lock->shared) ||
           (known->is_summed && known->waited_ticks > 0);
}

static struct mp_lock_site *site_in(struct mp_tracked_lock *entry, const struct mp_stack *stack,
                                    bool shared)
{
    char *identity = mp_sprintf("%d %s", shared, stack->identity);
    struct mp_lock_site *site;
    HASH_FIND_STR(entry->sites, identity, site);
    if (site) {
        free(identity);
        return site;
    }
    site = mp_allocate(1, sizeof *site);
    *site = (struct mp_lock_site){.stack = stack, .shared = shared, .identity = identity};
    HASH_ADD_KEYPTR(hh, entry->sites, identity, strlen(identity), site);
    return site;
}

static struct mp_lock_site *site_of(const struct mp_gathering *g, const struct mp_dump_lock *lock,
                                    const struct mp_dump_site *from, bool shared)
{
    return site_in(mp_entry_of(g, lock), mp_symbolize_site(g->symbolizer, g->section, from),
                   shared);
}

/* NULL if a wait from that site is not for a lock. */
static struct mp_tracked_lock *futex_entry(const struct mp_gathering *g,
                                           const struct mp_dump_lock *lock,
                                           const struct mp_dump_site *waiter)
{
    if (lock && lock->serves_lock)
        return NULL;
    enum mp_futex_use use = mp_futex_use_of(g->symbolizer, g->section, waiter);
    if (use == MP_FUTEX_PARKING)
        return mp_entry_of_parking(g, mp_caller_of_futex_lock(g->symbolizer, g->section, waiter));
    bool behaves_as_lock =
        use == MP_FUTEX_UNKNOWN && lock && lock->woken_by_waiters && lock->releases > lock->signals;
    return use == MP_FUTEX_LOCK || behaves_as_lock ? mp_entry_of(g, lock) : NULL;
}

static bool is_futex_wait(const struct mp_dump_function *function)
{
    return !strcmp(function->name, "futex_wait");
}

/* For a call that waits on a futex: how its site has used the lock, or NULL if it is none. */
static struct mp_lock_use *futex_use(const struct mp_gathering *g, const struct mp_dump_lock *lock,
                                     const struct mp_dump_site *site)
{
    struct mp_tracked_lock *entry = futex_entry(g, lock, site);
    return entry ? &site_in(entry, mp_caller_of_futex_lock(g->symbolizer, g->section, site), false)
                        ->use
                 : NULL;
}

static void add_slow_attempts(struct mp_lock_use *use, const struct mp_gathering *g,
                              const struct mp_dump_row *row)
{
    struct mp_dump_histogram slow = row->time;
    for (; slow.bucket_count &&
           (double)mp_bucket_lowest(slow.buckets->index) * g->tick_ns < MP_SLOW_ACQUISITION_NS;
         slow.buckets++, slow.bucket_count--) {
        slow.count -= slow.buckets->count;
        slow.sum -= MP_MIN(slow.sum, slow.buckets->count * mp_bucket_lowest(slow.buckets->index));
    }
    if (!slow.bucket_count)
        return;
    slow.min = MP_MAX(slow.min, mp_bucket_lowest(slow.buckets->index));
    mp_distribution_add(&use->slow, &slow, g->tick_ns, mp_dump_weight(row->sampling));
}

/* Calls that were passed over at any rate may have been of this lock and site. */
static bool is_shared_out(const struct mp_dump_row *row)
{
    for (const struct mp_dump_sampling *each = row->function->samplings; each; each = each->next)
        if (each->unkeyed)
            return true;
    return false;
}

static void add_attempts(const struct mp_gathering *g, const struct mp_dump_row *row)
{
    enum mp_role role = row->function->role;
    struct mp_lock_site *site = site_of(g, row->lock, row->site, mp_role_is_reader(role));
    site->starts_holds |= !mp_is_relock(row);
    struct mp_lock_use *use = &site->use;
    double weight = mp_dump_weight(row->sampling);
    uint64_t failed = MP_MIN(row->failed, row->count);
    /* Those that were passed over failed as often as those that were seen. */
    double calls = mp_dump_row_calls(row);
    double all_failed = failed ? (double)failed * (calls / (double)row->count) : 0;
    use->acquisitions += fmax(calls - all_failed, 0);
    use->acquisitions_estimated |=
        is_shared_out(row) || (row->skipped && !mp_role_waits_for_lock(role));
    use->failed += all_failed;
    use->hold_estimated |= weight > 1 || row->skipped || is_shared_out(row);
    mp_distribution_add(&use->acquire, &row->time, g->tick_ns, weight);
    mp_distribution_add(&use->hold, &row->hold, g->tick_ns, weight);
    mp_distribution_add_less(&use->net_hold, &row->hold, row->probes.hold, g->tick_ns, weight);
    struct mp_probe_time probes = mp_probes_of_holds(g->section, row);
    mp_probe_time_add(&use->hold_probes, &probes);
    bool is_users = row->function->binding != MP_BINDING_PRELOAD && mp_role_waits_for_lock(role);
    if (is_users && (!row->contended || mp_surveyed(g, row->lock)->releases_unseen)) {
        add_slow_attempts(use, g, row);
    } else if (row->contended && (mp_role_waits_for_lock(role) || role == MP_ROLE_WAIT)) {
        use->contended += row->count - failed;
        mp_distribution_add(&use->wait, &row->time, g->tick_ns, 1);
        mp_add_lock_origins(&site->waited_from, g->symbolizer, g->section, row->site, row->origins);
    }
}

static bool is_waiting_for_lock(const struct mp_gathering *g, const struct mp_dump_open *open)
{
    if (is_futex_wait(open->function))
        return futex_entry(g, open->lock, open->site);
    return mp_is_waiting(open) || (open->contended && mp_is_semaphore_lock(g, open->lock));
}

/* Its row has counted it on entry, but it has not got the lock. */
static void add_still_waiting(const struct mp_gathering *g, const struct mp_dump_open *open)
{
    bool shared = mp_role_is_reader(open->function->role);
    struct mp_lock_use *use = is_futex_wait(open->function)
                                  ? futex_use(g, open->lock, open->site)
                                  : &site_of(g, open->lock, open->site, shared)->use;
    use->still_waiting++;
    use->still_waiting_ns += mp_open_recorded_ticks(g->section, open) * g->tick_ns;
    use->acquisitions -= use->acquisitions >= 1;
    use->contended -= use->contended >= 1;
}

/* Returns whether the wait was for a lock. */
static bool add_if_for_lock(const struct mp_gathering *g, const struct mp_dump_row *row)
{
    if (row->lock && row->lock->serves_lock)
        return true;
    if (mp_is_semaphore_lock(g, row->lock)) {
        add_attempts(g, row);
        return true;
    }
    struct mp_lock_use *use =
        is_futex_wait(row->function) ? futex_use(g, row->lock, row->site) : NULL;
    if (use) {
        use->contended += row->count;
        mp_distribution_add(&use->wait, &row->time, g->tick_ns, mp_dump_weight(row->sampling));
    }
    return use;
}

static void add_wait(const struct mp_gathering *g, const struct mp_dump_row *row)
{
    bool for_lock = add_if_for_lock(g, row);
    if (g->locks->options.least_wait_ns > 0)
        return;
    const struct mp_stack *stack = mp_symbolize_site(g->symbolizer, g->section, row->site);
    char *on = row->lock ? mp_lock_name(g->symbolizer, g->section, row->lock) : NULL;
    /* A lock's slow path is one site for all locks, so there the address tells more. */
    char *identity =
        mp_sprintf("%s %s %s", row->function->name, stack->identity, for_lock && on ? on : "");
    struct mp_wait *wait;
    HASH_FIND_STR(g->locks->wait_table, identity, wait);
    if (wait) {
        if (wait->on && (!on || strcmp(on, wait->on) != 0)) {
            free(wait->on);
            wait->on = NULL;
        }
        free(on);
        free(identity);
    } else {
        wait = mp_allocate(1, sizeof *wait);
        *wait = (struct mp_wait){.function = mp_strdup(row->function->name),
                                 .on = on,
                                 .stack = stack,
                                 .for_lock = for_lock,
                                 .identity = identity};
        HASH_ADD_KEYPTR(hh, g->locks->wait_table, identity, strlen(identity), wait);
        *MP_PUSH(g->locks->waits) = wait;
    }
    double weight = mp_dump_weight(row->sampling);
    wait->calls += mp_dump_row_calls(row);
    wait->estimated |= weight > 1 || (row->sampling->stalls && row->function->skipped);
    wait->has_stalls |= row->sampling->stalls;
    wait->has_picked |= !row->sampling->stalls && row->time.count;
    mp_see_in(g, &wait->seen_in, row->function->unmeasured, &wait->recorded_ns);
    mp_distribution_add(&wait->time, &row->time, g->tick_ns, weight);
}

static void add_gil_wait(const struct mp_gathering *g, const struct mp_dump_row *row)
{
    struct mp_surveyed_lock *known = mp_surveyed(g, row->lock);
    known->is_gil = true;
    known->waits += mp_saturate(mp_dump_row_calls(row));
    mp_distribution_add(&site_of(g, row->lock, row->site, false)->use.wait, &row->time, g->tick_ns,
                        mp_dump_weight(row->sampling));
}

/* Taking the GIL and dropping it each lock its mutex once. A long wait is several short ones. */
static void count_gil_acquisitions(const struct mp_gathering *g,
                                   const struct mp_dump_lock *condition)
{
    const struct mp_surveyed_lock *known = mp_surveyed(g, condition);
    const struct mp_dump_lock *mutex = mp_gil_mutex(g->symbolizer, g->section, condition);
    uint64_t acquisitions = mutex ? (mp_surveyed(g, mutex)->attempts + 1) / 2 : known->waits;
    known->entry->writers.acquisitions += acquisitions;
    known->entry->writers.contended += MP_MIN(known->waits, acquisitions);
    known->entry->writers.acquisitions_estimated = true;
}

static void add_row(const struct mp_gathering *g, const struct mp_dump_row *row)
{
    if (mp_role_takes_lock(row->function->role))
        add_attempts(g, row);
    else if (mp_is_gil_wait(g->symbolizer, g->section, row->function, row->lock, row->site))
        add_gil_wait(g, row);
    else
        add_wait(g, row);
}

static void add_thread(const struct mp_gathering *g, const struct mp_dump_thread *thread)
{
    for (const struct mp_dump_row *row = thread->rows; row; row = row->next)
        if (mp_concerns_locks(row) && is_wanted(g, row->lock))
            add_row(g, row);
    for (const struct mp_dump_open *open = thread->open; open; open = open->next)
        if (is_waiting_for_lock(g, open) && is_wanted(g, open->lock))
            add_still_waiting(g, open);
}

struct mp_tracked_lock *mp_entry_of_call(const struct mp_gathering *g,
                                         const struct mp_dump_function *function,
                                         const struct mp_dump_lock *lock,
                                         const struct mp_dump_site *site)
{
    if (is_futex_wait(function))
        return futex_entry(g, lock, site);
    bool is_gil = mp_is_gil_wait(g->symbolizer, g->section, function, lock, site);
    mp_surveyed(g, lock)->is_gil |= is_gil;
    return is_gil || mp_role_takes_lock(function->role) || mp_is_semaphore_lock(g, lock)
               ? mp_entry_of(g, lock)
               : NULL;
}

struct mp_lock_site *mp_blamed_site(const struct mp_gathering *g, const struct mp_dump_lock *lock,
                                    const struct mp_dump_blame *blame)
{
    if (mp_is_kind(lock, "futex")) {
        /* Waiters in other processes will show whether it is a lock. */
        struct mp_tracked_lock *entry = lock->shared && !blame->waiter
                                            ? mp_entry_of(g, lock)
                                            : futex_entry(g, lock, blame->waiter);
        return entry
                   ? site_in(entry, mp_caller_of_futex_lock(g->symbolizer, g->section, blame->site),
                             false)
                   : NULL;
    }
    if ((mp_is_kind(lock, "semaphore") && !mp_is_semaphore_lock(g, lock)) ||
        mp_surveyed(g, lock)->releases_unseen)
        return NULL;
    return site_of(g, lock, blame->site, blame->shared);
}

static void add_blame(const struct mp_gathering *g, const struct mp_dump_lock *lock)
{
    for (const struct mp_dump_blame *blame = lock->blames; blame; blame = blame->next) {
        struct mp_lock_site *site = mp_blamed_site(g, lock, blame);
        if (!site)
            continue;
        site->caused_wait_ns += blame->ticks * g->tick_ns;
        site->blocking_holds += blame->holds;
        site->use.blamed = true;
        mp_add_lock_origins(&site->held_from, g->symbolizer, g->section, blame->site,
                            blame->origins);
        /* The waiters of a shared lock are not counted here. */
        if (!g->any_skipped || !blame->site || lock->shared || mp_is_kind(lock, "futex") ||
            mp_is_kind(lock, "once"))
            continue;
        site->use.hold_estimated = true;
        site->implied_hold_ns +=
            blame->ticks * g->tick_ns / (double)MP_MAX(mp_surveyed(g, lock)->waiting_threads, 1);
    }
}

void mp_gather_locks(struct mp_locks *locks, const struct mp_section *section)
{
    struct mp_gathering g = mp_survey_locks(locks, section);
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        add_thread(&g, thread);
    for (const struct mp_dump_lock *lock = section->locks; lock; lock = lock->next) {
        if (mp_surveyed(&g, lock)->is_gil)
            count_gil_acquisitions(&g, lock);
        if (is_wanted(&g, lock))
            add_blame(&g, lock);
        /* Any process may have its name, or the end of a stretch in which others waited. */
        if (lock->shared && (lock->initialised || lock->stalled))
            mp_entry_of(&g, lock);
    }
    free(g.known);
}
