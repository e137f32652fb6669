#include "blame/lock_survey.h"

/* Up to this share of a lock's releases may be missed, as around a pause, and its waits stand. */
#define MOST_MISSED 0.01

/* That one may have more frames than the depth. */
static bool is_site_of_birth(const struct mp_dump_site *site, const struct mp_dump_lock *lock)
{
    return site == lock->site ||
           (site && lock->site && site->stack.count == lock->site->stack.count &&
            !memcmp(site->stack.items, lock->site->stack.items,
                    site->stack.count * sizeof *site->stack.items));
}

static void count_waiter(struct mp_surveyed_lock *known, const struct mp_dump_thread *thread)
{
    if (known->last_waiter != thread)
        known->waiting_threads += (thread->tid != 0) + thread->earlier;
    known->last_waiter = thread;
}

static void note_waiting(struct mp_surveyed_lock *known, const struct mp_dump_row *row)
{
    double ticks = (double)row->time.sum * mp_dump_weight(row->sampling);
    known->waited_ticks += ticks;
    known->ticks_of_origin += row->lock && is_site_of_birth(row->site, row->lock) ? ticks : 0;
    if (ticks > known->worst_wait_ticks) {
        known->worst_wait_ticks = ticks;
        known->worst_waiter = row->site;
    }
}

static void survey_row(const struct mp_gathering *g, const struct mp_dump_row *row)
{
    struct mp_surveyed_lock *known = mp_surveyed(g, row->lock);
    if (!mp_is_relock(row))
        known->attempts += mp_saturate(mp_dump_row_calls(row));
    known->successes += row->time.count - MP_MIN(row->failed, row->time.count);
    known->was_free |= !row->contended && row->count;
    known->holds += row->hold.count;
    if (!known->has_rows || row->function->unmeasured < known->unmeasured)
        known->unmeasured = row->function->unmeasured;
    known->has_rows = true;
    if (row->contended)
        count_waiter(known, row->thread);
    if (row->contended || row->function->role == MP_ROLE_WAIT)
        note_waiting(known, row);
}

static void survey_thread(const struct mp_gathering *g, const struct mp_dump_thread *thread)
{
    for (const struct mp_dump_row *row = thread->rows; row; row = row->next)
        if (mp_concerns_locks(row))
            survey_row(g, row);
    for (const struct mp_dump_open *open = thread->open; open; open = open->next)
        if (mp_is_waiting(open))
            mp_surveyed(g, open->lock)->waited_ticks += mp_open_recorded_ticks(g->section, open);
}

static bool has_unseen_releases(const struct mp_dump_lock *lock,
                                const struct mp_surveyed_lock *known, bool has_release_function)
{
    if ((!mp_is_kind(lock, "user") && !mp_is_kind(lock, "omp")) || lock->only_waits)
        return false;
    return !has_release_function ||
           (double)lock->unreleased > MOST_MISSED * (double)known->attempts ||
           (known->successes > 1 && !known->holds);
}

static void survey_each_lock(const struct mp_gathering *g, bool has_release_function)
{
    bool *has_churned = mp_allocate(g->section->site_count + 1, sizeof *has_churned);
    for (const struct mp_dump_lock *lock = g->section->locks; lock; lock = lock->next)
        if (lock->site && lock->earlier)
            has_churned[lock->site->index] = true;
    for (const struct mp_dump_lock *lock = g->section->locks; lock; lock = lock->next) {
        struct mp_surveyed_lock *known = mp_surveyed(g, lock);
        known->is_summed =
            lock->site && has_churned[lock->site->index] && (lock->dead || lock->earlier);
        known->releases_unseen = has_unseen_releases(lock, known, has_release_function);
        for (const struct mp_dump_blame *blame = lock->blames; blame; blame = blame->next)
            known->ticks_of_origin +=
                is_site_of_birth(blame->site, lock) ? (double)blame->ticks : 0;
    }
    free(has_churned);
}

struct wrapper {
    uint64_t address;
    double waited_ticks;
};

static int by_address(const void *left, const void *right)
{
    return MP_COMPARE(((const struct wrapper *)left)->address,
                      ((const struct wrapper *)right)->address);
}

/* Dumps of earlier releases do not say what waiting was inner, so there the address must tell. */
static void mark_wrapped(const struct mp_gathering *g)
{
    MP_VECTOR(struct wrapper) wrappers = {0};
    double all_ticks = 0;
    for (const struct mp_dump_lock *lock = g->section->locks; lock; lock = lock->next) {
        const struct mp_surveyed_lock *known = mp_surveyed(g, lock);
        if (mp_is_kind(lock, "user") && !known->releases_unseen && known->waited_ticks > 0) {
            *MP_PUSH(wrappers) = (struct wrapper){lock->address, known->waited_ticks};
            all_ticks += known->waited_ticks;
        }
    }
    MP_SORT(wrappers, by_address);
    for (const struct mp_dump_lock *lock = g->section->locks; lock && wrappers.count;
         lock = lock->next) {
        struct mp_surveyed_lock *known = mp_surveyed(g, lock);
        const struct wrapper *wrapper =
            bsearch(&(struct wrapper){.address = lock->address}, wrappers.items, wrappers.count,
                    sizeof *wrapper, by_address);
        double ticks = lock->inner ? MP_MIN((double)lock->inner, all_ticks)
                       : wrapper && !mp_is_kind(lock, "user") ? wrapper->waited_ticks
                                                              : 0;
        known->is_wrapped = ticks > 0 && ticks >= MP_WRAPPED_SHARE * known->waited_ticks;
    }
    free(wrappers.items);
}

struct mp_gathering mp_survey_locks(struct mp_locks *locks, const struct mp_section *section)
{
    struct mp_gathering g = {locks, locks->symbolizer, section, mp_section_ns(section, 1),
                             .known = mp_allocate(section->lock_count + 1, sizeof *g.known)};
    bool has_release_function = false;
    for (const struct mp_dump_function *each = section->functions; each; each = each->next) {
        g.any_skipped |= mp_role_takes_lock(each->role) && each->skipped;
        g.tries_semaphores |= each->calls && !strcmp(each->name, "sem_trywait");
        has_release_function |= each->role == MP_ROLE_UNLOCK && each->binding != MP_BINDING_PRELOAD;
    }
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        survey_thread(&g, thread);
    survey_each_lock(&g, has_release_function);
    mark_wrapped(&g);
    return g;
}

bool mp_is_semaphore_lock(const struct mp_gathering *g, const struct mp_dump_lock *lock)
{
    const struct mp_surveyed_lock *known = mp_surveyed(g, lock);
    if (!mp_is_kind(lock, "semaphore") || lock->serves_lock || lock->releases < lock->signals)
        return false;
    /* Its other uses may be in other sections. */
    if (lock->shared)
        return lock->releases || 2 * known->holds > known->successes;
    /* Neither a latch that is used once, nor a signal that two threads send to and fro. */
    return (known->was_free || g->tries_semaphores) &&
           (lock->releases > 1 || (known->holds > 1 && 2 * known->holds > known->successes));
}
