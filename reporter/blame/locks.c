/* Sums and ranks what locks_gather.c collected. */
#include "blame/locks.h"

#include "symbols/shims.h"

#include <math.h>

/* Of a lock's hold time: what the sample may seem to lack before a note says so. */
#define MOST_QUIET_SHORTFALL 0.1

struct mp_locks *mp_locks_new(struct mp_symbolizer *symbolizer, struct mp_locks_options options)
{
    struct mp_locks *locks = mp_allocate(1, sizeof *locks);
    *locks = (struct mp_locks){.options = options, .symbolizer = symbolizer};
    return locks;
}

double mp_lock_hold_ns(const struct mp_lock_use *use)
{
    if (use->holds_unseen)
        return NAN;
    bool maybe_held = use->acquisitions > 0 || use->blamed || use->hold_estimated;
    return use->hold.count || !maybe_held ? use->hold.sum : NAN;
}

const char *mp_why_figures_lack(const struct mp_tracked_lock *lock)
{
    if (lock->releases_unseen)
        return "its releases were not seen, so neither were its holders, nor which acquisitions "
               "found it taken";
    return lock->only_waits ? "it is seen only when a thread has to wait for it" : NULL;
}

const char *mp_why_no_holds(const struct mp_lock_site *site)
{
    /* The second has a reason for the whole lock. */
    if (site->use.hold.count || site->use.holds_unseen)
        return NULL;
    if (site->use.hold_estimated)
        return "sampling passed over its holds";
    return site->use.acquisitions > 0 ? "none of its holds was seen to end"
                                      : "it was not seen to take the lock";
}

struct mp_net mp_lock_net_hold(const struct mp_lock_use *use)
{
    return mp_net_clipped(mp_net_of(mp_lock_hold_ns(use), &use->hold_probes));
}

double mp_lock_best_hold_ns(const struct mp_lock_use *use)
{
    return use->hold_probes.uncalibrated ? mp_lock_hold_ns(use) : mp_lock_net_hold(use).ns;
}

struct mp_net mp_lock_hold_percentile(const struct mp_lock_use *use, double percent)
{
    if (use->hold_probes.uncalibrated)
        return (struct mp_net){mp_percentile(&use->hold, percent), NAN};
    double measured_ns = mp_percentile(&use->hold, percent);
    double probes_ns = measured_ns - mp_percentile(&use->net_hold, percent);
    return mp_net_clipped(mp_net_of(measured_ns, &(struct mp_probe_time){.ns = probes_ns}));
}

double mp_lock_critical_ns(const struct mp_tracked_lock *lock)
{
    if (lock->releases_unseen)
        return fmin(mp_lock_delay_ns(lock, &lock->all), lock->recorded_ns);
    return mp_gain_ns(&lock->gain, mp_lock_wait_ns(&lock->all), lock->all.still_waiting_ns,
                      lock->recorded_ns);
}

double mp_lock_busy(const struct mp_tracked_lock *lock)
{
    double held_ns = mp_lock_best_hold_ns(&lock->all);
    if (lock->only_waits || lock->releases_unseen || lock->gil || isnan(held_ns) ||
        !(lock->recorded_ns > 0))
        return NAN;
    return fmin(held_ns / lock->recorded_ns, 1);
}

const char *mp_busy_mark(double busy, bool estimated, bool at_most)
{
    if (isnan(busy))
        return "";
    /* A smaller one is shown as less than that in any case. */
    if (at_most && busy >= 0.001)
        return estimated ? "~<" : "<";
    return estimated ? "~" : "";
}

static int longest_held_first(const struct mp_lock_use *a, const struct mp_lock_use *b)
{
    int order = MP_COMPARE(fmax(mp_lock_best_hold_ns(b), 0), fmax(mp_lock_best_hold_ns(a), 0));
    return order ? order : MP_COMPARE(b->hold.sum, a->hold.sum);
}

static void merge_use(struct mp_lock_use *to, const struct mp_lock_use *from)
{
    to->acquisitions += from->acquisitions;
    to->contended += from->contended;
    to->failed += from->failed;
    to->still_waiting += from->still_waiting;
    to->still_waiting_ns += from->still_waiting_ns;
    to->acquisitions_estimated |= from->acquisitions_estimated;
    to->hold_estimated |= from->hold_estimated;
    to->blamed |= from->blamed;
    to->holds_unseen |= from->holds_unseen;
    mp_distribution_merge(&to->acquire, &from->acquire);
    mp_distribution_merge(&to->wait, &from->wait);
    mp_distribution_merge(&to->slow, &from->slow);
    mp_distribution_merge(&to->hold, &from->hold);
    mp_distribution_merge(&to->net_hold, &from->net_hold);
    mp_probe_time_add(&to->hold_probes, &from->hold_probes);
}

static int by_wait(const void *left, const void *right)
{
    const struct mp_lock_site *a = *(void *const *)left, *b = *(void *const *)right;
    int order = MP_COMPARE(mp_lock_wait_ns(&b->use), mp_lock_wait_ns(&a->use));
    order = order ? order : MP_COMPARE(b->use.slow.sum, a->use.slow.sum);
    return order ? order : strcmp(a->identity, b->identity);
}

static int by_wait_caused(const void *left, const void *right)
{
    const struct mp_lock_site *a = *(void *const *)left, *b = *(void *const *)right;
    int order = MP_COMPARE(b->caused_wait_ns, a->caused_wait_ns);
    order = order ? order : longest_held_first(&a->use, &b->use);
    return order ? order : strcmp(a->identity, b->identity);
}

/* Blame is measured in full, so holding that it implies and the sample lacks is uncertainty. */
static void weigh_blame(struct mp_tracked_lock *lock)
{
    double timed_ns = 0, lacking_ns = 0, most_ns = 0;
    for (struct mp_lock_site *site = lock->sites; site; site = site->hh.next) {
        double shortfall_ns = fmax(site->implied_hold_ns - site->use.hold.sum, 0);
        site->use.hold_probes.unknown_ns += shortfall_ns;
        timed_ns += site->use.hold.sum;
        lacking_ns += shortfall_ns;
        if (shortfall_ns > most_ns) {
            most_ns = shortfall_ns;
            lock->understated = site;
        }
    }
    if (lacking_ns <= MOST_QUIET_SHORTFALL * timed_ns)
        lock->understated = NULL;
}

/*
 * A waiter in one process cannot name the holder in another, so the time that it took to wake up is
 * shared out by the holds that had waiters. And a holder knows of no pause or kill among its
 * waiters.
 */
static void settle_shared_blame(struct mp_tracked_lock *lock)
{
    double holds = 0, caused_ns = lock->handover_ns, wait_ns = 0;
    for (const struct mp_lock_site *site = lock->sites; site; site = site->hh.next) {
        holds += (double)site->blocking_holds;
        caused_ns += site->caused_wait_ns;
        wait_ns += mp_lock_wait_ns(&site->use);
    }
    for (struct mp_lock_site *site = lock->sites; lock->is_shared && holds > 0 && site;
         site = site->hh.next) {
        site->caused_wait_ns += lock->handover_ns * (double)site->blocking_holds / holds;
        site->caused_wait_ns *= caused_ns > wait_ns ? wait_ns / caused_ns : 1;
    }
}

/* The few that were timed are no sample of the rest. */
static void forget_holds(struct mp_lock_use *use)
{
    mp_distribution_free(&use->hold);
    mp_distribution_free(&use->net_hold);
    use->hold = use->net_hold = (struct mp_distribution){0};
    use->holds_unseen = true;
}

static void finish_lock(struct mp_tracked_lock *lock)
{
    if (lock->name_ending)
        mp_append(&lock->name, "%s", lock->name_ending->key);
    settle_shared_blame(lock);
    weigh_blame(lock);
    for (struct mp_lock_site *site = lock->sites; site; site = site->hh.next) {
        if (lock->only_waits || lock->releases_unseen)
            forget_holds(&site->use);
        mp_sort_lock_origins(&site->held_from);
        mp_sort_lock_origins(&site->waited_from);
        merge_use(site->shared ? &lock->readers : &lock->writers, &site->use);
        if (site->use.wait.count || site->use.still_waiting ||
            (lock->releases_unseen && site->use.slow.count))
            *MP_PUSH(lock->waiters) = site;
        if (site->caused_wait_ns > 0 ||
            (site->starts_holds && site->use.acquisitions > 0 && !site->use.holds_unseen))
            *MP_PUSH(lock->holders) = site;
    }
    merge_use(&lock->all, &lock->readers);
    merge_use(&lock->all, &lock->writers);
    MP_SORT(lock->waiters, by_wait);
    MP_SORT(lock->holders, by_wait_caused);
}

static int worst_lock_first(const void *left, const void *right)
{
    const struct mp_tracked_lock *a = *(void *const *)left, *b = *(void *const *)right;
    int order = MP_COMPARE(mp_lock_delay_ns(b, &b->all), mp_lock_delay_ns(a, &a->all));
    order = order ? order : MP_COMPARE(b->all.still_waiting, a->all.still_waiting);
    order = order ? order : longest_held_first(&a->all, &b->all);
    return order ? order : strcmp(a->identity, b->identity);
}

static int longest_wait_first(const void *left, const void *right)
{
    const struct mp_wait *a = *(void *const *)left, *b = *(void *const *)right;
    int order = MP_COMPARE(a->for_lock, b->for_lock);
    order = order ? order : MP_COMPARE(b->time.sum, a->time.sum);
    return order ? order : strcmp(a->identity, b->identity);
}

/* Looks where it matters: at the site that blame falls on, if it is the only one. */
static const struct mp_stack *find_wrapper(const struct mp_locks *locks)
{
    const struct mp_tracked_lock *worst = locks->locks.count ? locks->locks.items[0] : NULL;
    const struct mp_wait *longest = locks->waits.count ? locks->waits.items[0] : NULL;
    if (worst && worst->all.contended && worst->holders.count) {
        const struct mp_lock_site *site = worst->holders.items[0];
        if (site->use.acquisitions >= MP_WRAPPER_SHARE * worst->all.acquisitions &&
            mp_ends_in_wrapper(site->stack))
            return site->stack;
    }
    return longest && !longest->for_lock && longest->stack->frames[longest->stack->caller].shim
               ? longest->stack
               : NULL;
}

static double measured_ns(const struct mp_seen_in *seen_in, double recorded_ns)
{
    return MP_MAX(recorded_ns - seen_in->unmeasured_ns, seen_in->longest_ns);
}

static void free_lock(struct mp_tracked_lock *lock);

static bool was_used(const struct mp_tracked_lock *lock)
{
    for (const struct mp_lock_site *site = lock->sites; site; site = site->hh.next)
        if (!lock->only_waits || site->use.wait.count || site->use.still_waiting)
            return true;
    return false;
}

/* What is shared has an entry from its initialisation or its first wake on. */
static void drop_unused(struct mp_locks *locks)
{
    size_t kept = 0;
    HASH_CLEAR(hh, locks->lock_table);
    MP_EACH (lock, locks->locks) {
        if (was_used(*lock))
            locks->locks.items[kept++] = *lock;
        else
            free_lock(*lock);
    }
    locks->locks.count = kept;
}

void mp_locks_finish(struct mp_locks *locks)
{
    drop_unused(locks);
    mp_symbolizer_label(locks->symbolizer);
    double recorded_ns = mp_recorded_ns(&locks->spans);
    MP_EACH (wait, locks->waits)
        if ((*wait)->seen_in.several)
            (*wait)->recorded_ns = measured_ns(&(*wait)->seen_in, recorded_ns);
    MP_EACH (lock, locks->locks) {
        if ((*lock)->seen_in.several)
            (*lock)->recorded_ns = measured_ns(&(*lock)->seen_in, recorded_ns);
        finish_lock(*lock);
        locks->acquisitions +=
            (*lock)->only_waits ? (double)(*lock)->all.contended : (*lock)->all.acquisitions;
        locks->unseen += (*lock)->releases_unseen;
        locks->slow_ns += (*lock)->releases_unseen ? (*lock)->all.slow.sum : 0;
        if (mp_lock_is_wrapped(*lock))
            continue;
        locks->contended += (*lock)->all.contended;
        locks->wait_ns += mp_lock_wait_ns(&(*lock)->all);
    }
    MP_SORT(locks->locks, worst_lock_first);
    MP_SORT(locks->waits, longest_wait_first);
    locks->wrapper = find_wrapper(locks);
}

static void free_use(struct mp_lock_use *use)
{
    mp_distribution_free(&use->acquire);
    mp_distribution_free(&use->wait);
    mp_distribution_free(&use->slow);
    mp_distribution_free(&use->hold);
    mp_distribution_free(&use->net_hold);
}

static void free_lock(struct mp_tracked_lock *lock)
{
    struct mp_lock_site *site = lock->sites;
    HASH_CLEAR(hh, lock->sites);
    for (struct mp_lock_site *next; site; site = next) {
        next = site->hh.next;
        free_use(&site->use);
        free(site->held_from.lines.items);
        free(site->waited_from.lines.items);
        free(site->identity);
        free(site);
    }
    free_use(&lock->all);
    free_use(&lock->readers);
    free_use(&lock->writers);
    free(lock->waiters.items);
    free(lock->holders.items);
    free(lock->identity);
    free(lock->kind);
    free(lock->name);
    free(lock);
}

void mp_locks_free(struct mp_locks *locks)
{
    HASH_CLEAR(hh, locks->lock_table);
    HASH_CLEAR(hh, locks->wait_table);
    MP_EACH (lock, locks->locks)
        free_lock(*lock);
    MP_EACH (wait, locks->waits) {
        mp_distribution_free(&(*wait)->time);
        free((*wait)->identity);
        free((*wait)->function);
        free((*wait)->on);
        free(*wait);
    }
    free(locks->locks.items);
    free(locks->waits.items);
    mp_inversions_free(&locks->inversions);
    free(locks->spans.items);
    mp_strings_free(&locks->notes);
    free(locks);
}
