/* Which lock is worth fixing, in a sentence. */
#include "blame/views.h"
#include "common/units.h"

/* A gain below this share of the run is none to speak of. */
#define NEGLIGIBLE 0.01
/* From this share, a gain on the critical path goes before any that the run may not depend on. */
#define SUBSTANTIAL 0.1
/* A lock that is this busy limits the work done in a run of fixed length. */
#define SATURATED 0.9

static double delay_ns(const struct mp_tracked_lock *lock)
{
    return mp_lock_delay_ns(lock, &lock->all);
}

static bool is_negligible(const struct mp_tracked_lock *lock)
{
    return mp_lock_critical_ns(lock) < NEGLIGIBLE * lock->recorded_ns;
}

static bool counts(const struct mp_tracked_lock *lock, double least_wait_ns)
{
    return !lock->overflow && mp_lock_may_be_finding(lock) && delay_ns(lock) > 0 &&
           delay_ns(lock) >= fmax(least_wait_ns, NEGLIGIBLE * lock->recorded_ns);
}

static bool leads(const struct mp_tracked_lock *lock)
{
    return mp_lock_has_path(lock) && mp_lock_critical_ns(lock) >= SUBSTANTIAL * lock->recorded_ns;
}

static bool pays_more(const struct mp_tracked_lock *a, const struct mp_tracked_lock *b)
{
    if (leads(a) != leads(b))
        return leads(a);
    /* Among those that gain nothing, the first has the most waiting to explain. */
    return !is_negligible(a) && mp_lock_critical_ns(a) > mp_lock_critical_ns(b);
}

static void add_runner_up(char **text, const struct mp_tracked_lock *lock,
                          const struct mp_tracked_lock *best)
{
    mp_append(text, "; %s%s", strcmp(lock->name, best->name) ? "" : "another ", lock->name);
    if (is_negligible(lock) || delay_ns(lock) > delay_ns(best))
        mp_append(text, ", despite %s of waiting", mp_show_ns(delay_ns(lock)).text);
    if (is_negligible(lock))
        mp_append(text, ", nothing");
    else
        mp_append(text, ", at most %s%s", mp_show_ns(mp_lock_critical_ns(lock)).text,
                  mp_lock_has_path(best) && !mp_lock_has_path(lock)
                      ? ", if the run depends on its waiters"
                      : "");
}

static char *nothing_pays(const struct mp_tracked_lock *lock)
{
    char *text = mp_sprintf("Fixing %s would save nothing, despite %s of waiting", lock->name,
                            mp_show_ns(delay_ns(lock)).text);
    if (mp_lock_busy(lock) >= SATURATED && !mp_lock_holds_overlap(lock))
        mp_append(&text, ", but its threads might get more done: it was held %s%s of the time.",
                  lock->all.hold_estimated ? "about " : "",
                  mp_show_percent(mp_lock_busy(lock)).text);
    else if (mp_lock_has_path(lock))
        mp_append(&text, ": the threads that waited had time to spare.");
    else
        mp_append(&text, ": the threads waited together, for %s in all.",
                  mp_show_ns(mp_lock_critical_ns(lock)).text);
    return text;
}

char *mp_which_fix_pays(const struct mp_locks *locks, double least_wait_ns)
{
    const struct mp_tracked_lock *best = NULL, *other = NULL;
    MP_EACH (lock, locks->locks)
        if (counts(*lock, least_wait_ns) && (!best || pays_more(*lock, best)))
            best = *lock;
    if (!best)
        return NULL;
    /* They are in the order of their waiting. */
    MP_EACH (lock, locks->locks)
        other = !other && *lock != best && counts(*lock, least_wait_ns) ? *lock : other;
    if (is_negligible(best))
        return nothing_pays(best);
    char *text =
        mp_sprintf("Fixing %s would save at most %s of %s", best->name,
                   mp_show_ns(mp_lock_critical_ns(best)).text, mp_show_ns(best->recorded_ns).text);
    if (other)
        add_runner_up(&text, other, best);
    mp_append(&text, ".");
    return text;
}
