/* Adds one section's rows to the locks and waits. */
#include "base/compiler.h"
#include "blame/limit_notes.h"
#include "blame/lock_names.h"
#include "blame/locks.h"
#include "patterns/patterns.h"

#include <inttypes.h>

struct known_lock {
    double waited_ticks;
    uint64_t waits, attempts;
    uint64_t waiting_threads;
    const struct mp_dump_thread *last_waiter;
    bool has_rows;
    uint64_t unmeasured; /* the least among the functions of its rows */
    struct mp_tracked_lock *entry;
    bool is_gil;
};

struct gathering {
    struct mp_locks *locks;
    struct mp_symbolizer *symbolizer;
    const struct mp_section *section;
    double tick_ns;
    bool any_skipped;         /* sampling passed over acquisitions */
    struct known_lock *known; /* by the lock's index; the last is the overflow */
};

static struct known_lock *known_of(const struct gathering *g, const struct mp_dump_lock *lock)
{
    return &g->known[lock ? lock->index : g->section->lock_count];
}

static bool is_wanted(const struct gathering *g, const struct mp_dump_lock *lock)
{
    return known_of(g, lock)->waited_ticks * g->tick_ns >= g->locks->options.least_wait_ns;
}

static void see_in(const struct gathering *g, struct mp_seen_in *seen_in, uint64_t unmeasured,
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

static struct mp_tracked_lock *overflow_entry(const struct gathering *g)
{
    struct mp_tracked_lock *entry = find_lock(g->locks, mp_strdup("overflow"),
                                              mp_strdup("(other locks: too many to keep apart)"));
    if (!entry->kind)
        entry->kind = mp_strdup("overflow");
    entry->overflow = true;
    see_in(g, &entry->seen_in, known_of(g, NULL)->unmeasured, &entry->recorded_ns);
    return entry;
}

static struct mp_tracked_lock *named_entry(const struct gathering *g,
                                           const struct mp_dump_lock *lock)
{
    const struct mp_section *section = g->section;
    bool by_site = g->locks->options.by_site, is_gil = known_of(g, lock)->is_gil;
    char *name = is_gil    ? mp_strdup(MP_GIL_NAME)
                 : by_site ? mp_lock_family(g->symbolizer, section, lock)
                           : mp_lock_name(g->symbolizer, section, lock);
    const struct mp_stack *origin =
        lock->site ? mp_symbolize_site(g->symbolizer, section, lock->site) : NULL;
    bool by_origin =
        origin && !is_gil && mp_lock_goes_by_origin(g->symbolizer, section, lock, by_site);
    if (by_origin)
        name[strlen(name) - strlen(origin->key)] = '\0';
    char *identity =
        by_site ? mp_sprintf("%s %s%s", lock->kind, name, by_origin ? origin->identity : "")
                : mp_sprintf("%" PRIx64 " %" PRIu64, section->image, lock->id);
    struct mp_tracked_lock *entry = find_lock(g->locks, identity, name);
    if (entry->instances++ == 0) {
        entry->kind = mp_strdup(is_gil ? "gil" : lock->kind);
        entry->gil = is_gil;
        entry->pid = section->pid;
        entry->address = lock->address;
        entry->origin = origin;
        entry->by_origin = by_origin;
        entry->initialised = lock->initialised;
    }
    entry->pid = entry->pid == section->pid && !section->earlier ? entry->pid : 0;
    entry->address = entry->address == lock->address ? entry->address : 0;
    entry->partial |= lock->partial;
    see_in(g, &entry->seen_in, known_of(g, lock)->unmeasured, &entry->recorded_ns);
    return entry;
}

static struct mp_tracked_lock *entry_of(const struct gathering *g, const struct mp_dump_lock *lock)
{
    struct known_lock *known = known_of(g, lock);
    if (!known->entry)
        known->entry = lock ? named_entry(g, lock) : overflow_entry(g);
    return known->entry;
}

static struct mp_lock_site *site_of(const struct gathering *g, const struct mp_dump_lock *lock,
                                    const struct mp_dump_site *from, bool shared)
{
    struct mp_tracked_lock *entry = entry_of(g, lock);
    const struct mp_stack *stack = mp_symbolize_site(g->symbolizer, g->section, from);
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

/* Calls that were passed over at any rate may have been of this lock and site. */
static bool is_shared_out(const struct mp_dump_row *row)
{
    for (const struct mp_dump_sampling *each = row->function->samplings; each; each = each->next)
        if (each->unkeyed)
            return true;
    return false;
}

static void add_attempts(const struct gathering *g, const struct mp_dump_row *row)
{
    enum mp_role role = row->function->role;
    struct mp_lock_use *use = &site_of(g, row->lock, row->site, mp_role_is_reader(role))->use;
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
    if (row->contended && mp_role_waits_for_lock(role)) {
        use->contended += row->count - failed;
        mp_distribution_add(&use->wait, &row->time, g->tick_ns, 1);
    }
}

static bool is_waiting(const struct mp_dump_open *open)
{
    return open->contended && mp_role_waits_for_lock(open->function->role);
}

/* Its row has counted it on entry, but it has not got the lock. */
static void add_still_waiting(const struct gathering *g, const struct mp_dump_open *open)
{
    bool shared = mp_role_is_reader(open->function->role);
    struct mp_lock_use *use = &site_of(g, open->lock, open->site, shared)->use;
    use->still_waiting++;
    use->still_waiting_ns += mp_open_recorded_ticks(g->section, open) * g->tick_ns;
    use->acquisitions -= use->acquisitions >= 1;
    use->contended -= use->contended >= 1;
}

static void add_wait(const struct gathering *g, const struct mp_dump_row *row)
{
    bool for_lock = mp_is_futex_lock_wait(g->symbolizer, g->section, row);
    if (g->locks->options.least_wait_ns > 0 && !for_lock)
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
    see_in(g, &wait->seen_in, row->function->unmeasured, &wait->recorded_ns);
    mp_distribution_add(&wait->time, &row->time, g->tick_ns, weight);
}

static void add_gil_wait(const struct gathering *g, const struct mp_dump_row *row)
{
    struct known_lock *known = known_of(g, row->lock);
    known->is_gil = true;
    known->waits += mp_saturate(mp_dump_row_calls(row));
    mp_distribution_add(&site_of(g, row->lock, row->site, false)->use.wait, &row->time, g->tick_ns,
                        mp_dump_weight(row->sampling));
}

/* Taking the GIL and dropping it each lock its mutex once. A long wait is several short ones. */
static void count_gil_acquisitions(const struct gathering *g, const struct mp_dump_lock *condition)
{
    const struct known_lock *known = known_of(g, condition);
    const struct mp_dump_lock *mutex = mp_gil_mutex(g->symbolizer, g->section, condition);
    uint64_t acquisitions = mutex ? (known_of(g, mutex)->attempts + 1) / 2 : known->waits;
    known->entry->writers.acquisitions += acquisitions;
    known->entry->writers.contended += MP_MIN(known->waits, acquisitions);
    known->entry->writers.acquisitions_estimated = true;
}

static void add_row(const struct gathering *g, const struct mp_dump_row *row)
{
    if (mp_role_takes_lock(row->function->role))
        add_attempts(g, row);
    else if (mp_is_gil_wait(g->symbolizer, g->section, row->function, row->lock, row->site))
        add_gil_wait(g, row);
    else
        add_wait(g, row);
}

static bool concerns_locks(const struct mp_dump_row *row)
{
    return mp_role_takes_lock(row->function->role) || row->function->role == MP_ROLE_WAIT;
}

static void count_waiter(struct known_lock *known, const struct mp_dump_thread *thread)
{
    if (known->last_waiter != thread)
        known->waiting_threads += (thread->tid != 0) + thread->earlier;
    known->last_waiter = thread;
}

static void sum_waits(const struct gathering *g, const struct mp_dump_thread *thread)
{
    for (const struct mp_dump_row *row = thread->rows; row; row = row->next) {
        if (!concerns_locks(row))
            continue;
        struct known_lock *known = known_of(g, row->lock);
        known->attempts += mp_saturate(mp_dump_row_calls(row));
        if (!known->has_rows || row->function->unmeasured < known->unmeasured)
            known->unmeasured = row->function->unmeasured;
        known->has_rows = true;
        if (row->contended)
            count_waiter(known, thread);
        if (row->contended || row->function->role == MP_ROLE_WAIT)
            known->waited_ticks += row->time.sum * mp_dump_weight(row->sampling);
    }
    for (const struct mp_dump_open *open = thread->open; open; open = open->next)
        if (is_waiting(open))
            known_of(g, open->lock)->waited_ticks += mp_open_recorded_ticks(g->section, open);
}

static void add_thread(const struct gathering *g, const struct mp_dump_thread *thread)
{
    for (const struct mp_dump_row *row = thread->rows; row; row = row->next)
        if (concerns_locks(row) && is_wanted(g, row->lock))
            add_row(g, row);
    for (const struct mp_dump_open *open = thread->open; open; open = open->next)
        if (is_waiting(open) && is_wanted(g, open->lock))
            add_still_waiting(g, open);
}

static void add_blame(const struct gathering *g, const struct mp_dump_lock *lock)
{
    for (const struct mp_dump_blame *blame = lock->blames; blame; blame = blame->next) {
        struct mp_lock_site *site = site_of(g, lock, blame->site, blame->shared);
        site->caused_wait_ns += blame->ticks * g->tick_ns;
        site->blocking_holds += blame->holds;
        site->use.blamed = true;
        if (!g->any_skipped || !blame->site)
            continue;
        site->use.hold_estimated = true;
        site->implied_hold_ns +=
            blame->ticks * g->tick_ns / (double)MP_MAX(known_of(g, lock)->waiting_threads, 1);
    }
}

static bool skips_acquisitions(const struct mp_section *section)
{
    for (const struct mp_dump_function *each = section->functions; each; each = each->next)
        if (mp_role_takes_lock(each->role) && each->skipped)
            return true;
    return false;
}

static void add_passed_over(struct mp_locks *locks, const struct mp_dump_function *function)
{
    if (!mp_role_takes_lock(function->role))
        return;
    /* One that waits is timed if it finds its lock taken, so the others got theirs. */
    bool waits = mp_role_waits_for_lock(function->role);
    locks->acquisitions_estimated |= !waits && function->skipped;
    for (const struct mp_dump_sampling *each = function->samplings; each; each = each->next) {
        uint64_t unplaced = each->sampled ? 0 : each->unkeyed;
        locks->unplaced += unplaced;
        locks->acquisitions += waits ? (double)unplaced : 0;
    }
}

static bool leaves_locks_out(const struct mp_section *section)
{
    const char *cursor = section->settings.functions;
    bool included = mp_patterns_imply_default(cursor);
    for (struct mp_pattern pattern; mp_patterns_next(&cursor, &pattern);)
        if (pattern.set == &mp_sets[MP_SET_LOCK])
            included = !pattern.excludes;
    return !included;
}

static void note_selection(struct mp_locks *locks, const struct mp_section *section)
{
    bool steered = false;
    for (const struct mp_dump_function *each = section->functions; each; each = each->next) {
        if (!mp_role_has_lock(each->role))
            continue;
        steered |= each->steered;
        locks->partly_measured |= each->unmeasured > 0;
    }
    locks->locks_left_out |= !steered && leaves_locks_out(section);
    locks->locks_added |= steered && leaves_locks_out(section);
}

void mp_locks_add(void *context, const struct mp_section *section)
{
    struct mp_locks *locks = context;
    if (section->end == MP_END_LOST)
        return;
    locks->processes += 1 + section->earlier;
    mp_rates_add(&locks->rates, section->lock_rates);
    locks->depth = MP_MAX(locks->depth, section->settings.depth);
    note_selection(locks, section);
    locks->partly_recorded |= mp_section_is_partial(section);
    mp_recorded_add(&locks->spans, section);
    mp_gather_limit_notes(&locks->notes, section, "locks");
    mp_inversions_add(&locks->inversions, locks->symbolizer, section);
    for (const struct mp_dump_function *each = section->functions; each; each = each->next)
        add_passed_over(locks, each);

    struct gathering g = {locks,
                          locks->symbolizer,
                          section,
                          mp_section_ns(section, 1),
                          skips_acquisitions(section),
                          mp_allocate(section->lock_count + 1, sizeof *g.known)};
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        sum_waits(&g, thread);
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        add_thread(&g, thread);
    for (const struct mp_dump_lock *lock = section->locks; lock; lock = lock->next) {
        if (known_of(&g, lock)->is_gil)
            count_gil_acquisitions(&g, lock);
        if (is_wanted(&g, lock))
            add_blame(&g, lock);
    }
    free(g.known);
}
