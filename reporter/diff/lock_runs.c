#include "diff/lock_runs.h"

#include "blame/lock_names.h"
#include "diff/matching.h"

enum { BEFORE = 1, AFTER = 2, BOTH = BEFORE | AFTER };

/* A function that takes locks which have neither a name nor a site of initialisation. */
struct user {
    unsigned sides;
    UT_hash_handle hh;
    char name[];
};

void mp_lock_runs_add(struct mp_lock_runs *runs, size_t run, const struct mp_section *section)
{
    while (runs->gathered.count <= run)
        *MP_PUSH(runs->gathered) = mp_locks_new(runs->symbolizer, (struct mp_locks_options){0});
    mp_locks_add(runs->gathered.items[run], section);
}

/* Which thread comes first, and which waits most, is chance. */
static bool goes_by_users(const struct mp_tracked_lock *lock)
{
    return lock->name_ending && !lock->initialised && !lock->is_group;
}

static struct user *user_at(struct user **users, const struct mp_lock_site *site)
{
    char *name = mp_lasting_site_name(site->stack, false);
    struct user *user;
    HASH_FIND_STR(*users, name, user);
    if (!user) {
        user = mp_allocate(1, sizeof *user + strlen(name) + 1);
        memcpy(user->name, name, strlen(name));
        HASH_ADD_STR(*users, name, user);
    }
    free(name);
    return user;
}

static void note_users(struct user **users, const struct mp_locks *locks, unsigned side)
{
    MP_EACH (lock, locks->locks)
        for (const struct mp_lock_site *site = (*lock)->sites; site && goes_by_users(*lock);
             site = site->hh.next)
            user_at(users, site)->sides |= side;
}

/* One that both sides have, so that a new user does not make it a new lock. */
static const char *first_user(struct user **users, const struct mp_tracked_lock *lock)
{
    const struct user *first = NULL;
    for (const struct mp_lock_site *site = lock->sites; site; site = site->hh.next) {
        if (!strcmp(site->stack->identity, "(unknown)"))
            continue;
        const struct user *user = user_at(users, site);
        int order = first ? MP_COMPARE(first->sides == BOTH, user->sides == BOTH) : -1;
        if (order < 0 || (!order && strcmp(user->name, first->name) < 0))
            first = user;
    }
    return first ? first->name : "(unknown)";
}

static char *lasting_name(struct user **users, const struct mp_tracked_lock *lock)
{
    if (!lock->name_ending)
        return lock->is_group ? mp_strdup(lock->name) : mp_lasting_variable_name(lock->name);
    const char *noun = !strcmp(lock->kind, "futex") ? "futex lock" : mp_lock_noun(lock->kind);
    if (goes_by_users(lock))
        return mp_sprintf("%s used in %s", noun, first_user(users, lock));
    char *site = mp_lasting_site_name(lock->name_ending, false);
    char *name = mp_sprintf("%s %s in %s", noun, lock->initialised ? "initialised" : "used", site);
    free(site);
    return name;
}

struct mp_lock_series *mp_lock_series_find(const struct mp_lock_runs *runs, const char *key)
{
    struct mp_lock_series *series;
    HASH_FIND_STR(runs->series, key, series);
    return series;
}

/* Takes over the name. */
static struct mp_lock_series *series_for(struct mp_lock_runs *runs, const char *kind, char *name)
{
    char *key = mp_sprintf("%s\n%s", name, kind);
    struct mp_lock_series *series = mp_lock_series_find(runs, key);
    if (series) {
        free(key);
        free(name);
        return series;
    }
    series = mp_allocate(1, sizeof *series);
    series->key = key;
    series->name = name;
    series->kind = mp_strdup(kind);
    HASH_ADD_KEYPTR(hh, runs->series, key, strlen(key), series);
    return series;
}

static void add_lock(struct mp_lock_series *series, const struct mp_tracked_lock *lock)
{
    struct mp_lock_sum *run = &series->run;
    double delay_ns = mp_lock_delay_ns(lock, &lock->all), busy = mp_lock_busy(lock);
    run->entries++;
    run->waited_entries += delay_ns > 0;
    run->instances += lock->instances;
    run->figures[MP_LOCK_WAIT] += mp_lock_wait_ns(&lock->all);
    run->figures[MP_LOCK_SLOW] += delay_ns;
    run->figures[MP_LOCK_GAIN] += mp_lock_critical_ns(lock);
    run->figures[MP_LOCK_BUSY] = fmax(run->figures[MP_LOCK_BUSY], busy);
    struct mp_tracked_lock off_path = *lock;
    off_path.gain.is_off_path = true;
    run->stalled_ns += mp_lock_critical_ns(&off_path);
    run->releases_unseen |= lock->releases_unseen;
    run->busy_unknown |= isnan(busy);
    series->busy_estimated |= lock->all.hold_estimated;
    series->busy_at_most |= mp_lock_holds_overlap(lock);
    if (mp_why_figures_lack(lock))
        series->reason = mp_why_figures_lack(lock);
    else if (isnan(busy) && !series->reason)
        series->reason = "its holds were not timed";
}

static void end_run(struct mp_lock_series *series, double run_ns)
{
    struct mp_lock_sum *run = &series->run;
    /* Two locks together may gain more than the sum of each: either can hide the other. */
    if (run->waited_entries > 1)
        run->figures[MP_LOCK_GAIN] = fmin(run->stalled_ns, run_ns);
    run->figures[run->releases_unseen ? MP_LOCK_WAIT : MP_LOCK_SLOW] = NAN;
    if (run->busy_unknown)
        run->figures[MP_LOCK_BUSY] = NAN;
    for (enum mp_lock_measure measure = 0; measure < MP_LOCK_MEASURES; measure++)
        if (isfinite(run->figures[measure]))
            *MP_PUSH(series->samples[measure]) = run->figures[measure];
    series->runs++;
    series->instances = MP_MAX(series->instances, run->instances);
    *run = (struct mp_lock_sum){0};
}

static void line_up_side(struct mp_lock_runs *runs, struct user **users)
{
    mp_sample lengths = {0};
    MP_EACH (locks, runs->gathered) {
        double run_ns = *MP_PUSH(lengths) = mp_recorded_ns(&(*locks)->spans);
        MP_EACH (lock, (*locks)->locks)
            add_lock(series_for(runs, (*lock)->kind, lasting_name(users, *lock)), *lock);
        for (struct mp_lock_series *series = runs->series; series; series = series->hh.next)
            if (series->run.entries)
                end_run(series, run_ns);
        mp_locks_free(*locks);
    }
    runs->run_ns = mp_sample_median(&lengths);
    free(lengths.items);
    runs->gathered.count = 0;
    if (runs->series && mp_symbolizer_warning(runs->symbolizer, 0))
        runs->doubt = mp_strdup(mp_symbolizer_warning(runs->symbolizer, 0));
}

void mp_lock_runs_line_up(struct mp_lock_runs *before, struct mp_lock_runs *after)
{
    struct user *users = NULL;
    for (unsigned side = BEFORE; side <= AFTER; side++)
        MP_EACH (locks, (side == BEFORE ? before : after)->gathered) {
            mp_locks_finish(*locks);
            note_users(&users, *locks, side);
        }
    line_up_side(before, &users);
    line_up_side(after, &users);
    MP_FREE_TABLE(users);
}

void mp_lock_runs_release(struct mp_lock_runs *runs)
{
    for (struct mp_lock_series *series = runs->series; series; series = series->hh.next) {
        for (enum mp_lock_measure measure = 0; measure < MP_LOCK_MEASURES; measure++)
            free(series->samples[measure].items);
        free(series->key);
        free(series->name);
        free(series->kind);
    }
    MP_FREE_TABLE(runs->series);
    free(runs->gathered.items);
    free(runs->doubt);
    mp_symbolizer_free(runs->symbolizer);
}
