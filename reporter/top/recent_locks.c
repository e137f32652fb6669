#include "top/recent_locks.h"

#include "blame/lock_survey.h"
#include "symbols/sites.h"
#include "top/lock_tallies.h"

struct mp_tallied_image {
    uint64_t image, reset, recorded;
    bool ended;
    struct mp_lock_tally *tallies;
    UT_hash_handle hh;
};

static void clear_interval(struct mp_recent_locks *recent)
{
    MP_FREE_TABLE(recent->locks);
    if (recent->entries)
        mp_locks_free(recent->entries);
}

void mp_recent_locks_begin(struct mp_recent_locks *recent, struct mp_symbolizer *symbolizer,
                           double window_ns)
{
    clear_interval(recent);
    *recent =
        (struct mp_recent_locks){.entries = mp_locks_new(symbolizer, (struct mp_locks_options){0}),
                                 .wall_ns = window_ns,
                                 .images = recent->images};
}

static struct mp_recent_lock *figures_of(struct mp_recent_locks *recent,
                                         const struct mp_tracked_lock *entry)
{
    struct mp_recent_lock *lock;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the key is a pointer */
    HASH_FIND_PTR(recent->locks, &entry, lock);
    if (!lock) {
        lock = mp_allocate(1, sizeof *lock);
        lock->lock = entry;
        HASH_ADD_PTR(recent->locks, lock, lock);
    }
    return lock;
}

static const struct mp_lock_tally *earlier(const struct mp_tallied_image *image,
                                           const struct mp_lock_tally *now)
{
    static const struct mp_lock_tally nothing;
    const struct mp_lock_tally *before = mp_find_tally(image->tallies, &now->key);
    return before ? before : &nothing;
}

static double delay_between(const struct mp_gathering *g, const struct mp_lock_tally *before,
                            const struct mp_lock_tally *now)
{
    if (now->timed == before->timed && !(now->waiting > 0))
        return 0;
    if (mp_surveyed(g, now->lock)->releases_unseen)
        return fmax(now->slow + now->waiting - before->slow - before->waiting, 0);
    /* A wait that ended as it was read is missing from one snapshot, and is not new in the next. */
    double known = fmax(before->waited + before->waiting, before->delay_before);
    return fmax(now->waited + now->waiting - known, 0);
}

/* A new calibration prices the earlier holds anew, so the probes go by their mean. */
static double held_between(const struct mp_lock_tally *before, const struct mp_lock_tally *now)
{
    double ticks = now->holding - before->holding;
    if (now->timed_holds > before->timed_holds)
        ticks +=
            now->hold - before->hold - (now->holds - before->holds) * now->hold_probes / now->holds;
    return fmax(ticks, 0);
}

static struct mp_tracked_lock *entry_of(const struct mp_gathering *g,
                                        const struct mp_lock_tally *tally)
{
    return tally->function ? mp_entry_of_call(g, tally->function, tally->lock, tally->site)
                           : mp_entry_of(g, tally->lock);
}

static void add_holds(struct mp_recent_lock *lock, const struct mp_gathering *g,
                      const struct mp_lock_tally *before, const struct mp_lock_tally *now)
{
    lock->held_ns += held_between(before, now) * g->tick_ns;
    lock->holds_sampled |= now->holds_sampled;
    lock->holds_timed |= now->timed_holds > before->timed_holds || now->holding > 0;
    if (!now->held)
        return;
    lock->holds_unknown |= !now->held->clocked && now->timed_holds == before->timed_holds;
    if (now->held->site)
        lock->present_holder = mp_symbolize_site(g->symbolizer, g->section, now->held->site);
}

/* Only what may be listed gets a name. Other records may have the waiting of a shared or summed
 * one. */
static bool may_be_listed(const struct mp_gathering *g, const bool *was_waited_for,
                          const struct mp_dump_lock *lock)
{
    const struct mp_surveyed_lock *known = mp_surveyed(g, lock);
    return was_waited_for[known - g->known] || known->is_summed || (lock && lock->shared);
}

/* A reset is stamped before its rows are cleared. Those would be more than the threads had time
 * for. */
static double most_delay_since_reset(const struct mp_section *section)
{
    double threads = 0;
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        threads += 1 + (double)thread->earlier;
    return section->clock.reset ? 2 * threads * (double)section->clock.recorded : INFINITY;
}

static void add_interval(struct mp_recent_locks *recent, const struct mp_section *section,
                         const struct mp_tallied_image *image, const struct mp_lock_tally *tallies)
{
    struct mp_gathering g = mp_survey_locks(recent->entries, section);
    bool *was_waited_for = mp_allocate(section->lock_count + 1, sizeof *was_waited_for);
    double most_ticks = most_delay_since_reset(section);
    for (const struct mp_lock_tally *now = tallies; now; now = now->hh.next) {
        double ticks = delay_between(&g, earlier(image, now), now);
        const struct mp_tracked_lock *entry =
            ticks > 0 && ticks <= most_ticks ? entry_of(&g, now) : NULL;
        if (!entry)
            continue;
        figures_of(recent, entry)->delay_ns += ticks * g.tick_ns;
        was_waited_for[mp_surveyed(&g, now->lock) - g.known] = true;
    }
    for (const struct mp_lock_tally *now = tallies; now; now = now->hh.next) {
        if (!may_be_listed(&g, was_waited_for, now->lock))
            continue;
        const struct mp_lock_tally *before = earlier(image, now);
        if (now->blamed > before->blamed) {
            struct mp_lock_site *site = mp_blamed_site(&g, now->lock, now->blame);
            if (site)
                site->caused_wait_ns += (now->blamed - before->blamed) * g.tick_ns;
        } else if (now->held || now->holds_sampled || now->timed_holds > before->timed_holds) {
            const struct mp_tracked_lock *entry = entry_of(&g, now);
            if (entry)
                add_holds(figures_of(recent, entry), &g, before, now);
        }
    }
    free(was_waited_for);
    free(g.known);
}

/* A shared lock is named by the process that initialised it, which may have ended. */
static void name_shared_locks(struct mp_recent_locks *recent, const struct mp_section *section)
{
    struct mp_gathering g = {0};
    for (const struct mp_dump_lock *lock = section->locks; lock; lock = lock->next) {
        if (!lock->shared || !lock->initialised)
            continue;
        if (!g.known)
            g = mp_survey_locks(recent->entries, section);
        mp_entry_of(&g, lock);
    }
    free(g.known);
}

void mp_recent_locks_add(struct mp_recent_locks *recent, const struct mp_section *section)
{
    if (section->end == MP_END_LOST)
        return;
    if (recent->wall_ns > 0)
        name_shared_locks(recent, section);
    struct mp_tallied_image *image;
    HASH_FIND(hh, recent->images, &section->image, sizeof section->image, image);
    if (!image) {
        image = mp_allocate(1, sizeof *image);
        image->image = section->image;
        HASH_ADD(hh, recent->images, image, sizeof image->image, image);
    } else if (image->ended) {
        return;
    } else {
        recent->any_ran_throughout |= section->end == MP_END_RUNNING && !section->earlier;
    }
    if (image->reset != section->clock.reset) {
        MP_FREE_TABLE(image->tallies);
        image->recorded = 0;
    }
    double recorded = (double)section->clock.recorded - (double)image->recorded;
    recent->recorded_ns = fmax(recent->recorded_ns, mp_section_ns(section, recorded));

    struct mp_lock_tally *tallies = mp_tally_locks(section);
    if (recent->wall_ns > 0 && tallies)
        add_interval(recent, section, image, tallies);
    for (struct mp_lock_tally *now = tallies; now; now = now->hh.next) {
        const struct mp_lock_tally *before = earlier(image, now);
        now->delay_before = before->waited + before->waiting;
    }
    MP_FREE_TABLE(image->tallies);
    image->tallies = tallies;
    image->reset = section->clock.reset;
    image->recorded = section->clock.recorded;
    image->ended = mp_section_is_final(section);
    if (image->ended)
        MP_FREE_TABLE(image->tallies);
}

double mp_recent_busy(const struct mp_recent_locks *recent, const struct mp_recent_lock *lock)
{
    const struct mp_tracked_lock *entry = lock->lock;
    /* Someone held it, since someone waited. */
    if (entry->only_waits || entry->releases_unseen || entry->gil || lock->holds_unknown ||
        !lock->holds_timed)
        return NAN;
    return fmin(lock->held_ns / mp_recent_locks_window_ns(recent), 1);
}

const struct mp_stack *mp_recent_holder(const struct mp_recent_lock *lock)
{
    const struct mp_lock_site *worst = NULL;
    for (const struct mp_lock_site *site = lock->lock->sites; site; site = site->hh.next)
        if (!worst || site->caused_wait_ns > worst->caused_wait_ns)
            worst = site;
    if (worst)
        return worst->stack;
    return lock->lock->releases_unseen ? NULL : lock->present_holder;
}

void mp_recent_locks_release(struct mp_recent_locks *recent)
{
    clear_interval(recent);
    for (struct mp_tallied_image *image = recent->images; image; image = image->hh.next)
        MP_FREE_TABLE(image->tallies);
    MP_FREE_TABLE(recent->images);
}
