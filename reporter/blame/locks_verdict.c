/* Which lock is worth fixing, in a sentence. */
#include "blame/views.h"
#include "common/units.h"

/* A gain below this share of the run is none to speak of. */
#define NEGLIGIBLE 0.01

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
    return !lock->overflow && delay_ns(lock) > 0 &&
           delay_ns(lock) >= fmax(least_wait_ns, NEGLIGIBLE * lock->recorded_ns);
}

static void add_runner_up(char **text, const struct mp_tracked_lock *lock,
                          const struct mp_tracked_lock *best)
{
    mp_append(text, "; %s", lock->name);
    if (is_negligible(lock) || delay_ns(lock) > delay_ns(best))
        mp_append(text, ", despite %s of waiting", mp_show_ns(delay_ns(lock)).text);
    if (is_negligible(lock))
        mp_append(text, ", nothing");
    else
        mp_append(text, ", at most %s", mp_show_ns(mp_lock_critical_ns(lock)).text);
}

char *mp_which_fix_pays(const struct mp_locks *locks, double least_wait_ns)
{
    const struct mp_tracked_lock *best = NULL, *other = NULL;
    MP_EACH (lock, locks->locks)
        if (counts(*lock, least_wait_ns) &&
            (!best || mp_lock_critical_ns(*lock) > mp_lock_critical_ns(best)))
            best = *lock;
    if (!best)
        return NULL;
    /* They are in the order of their waiting. */
    MP_EACH (lock, locks->locks)
        other = !other && *lock != best && counts(*lock, least_wait_ns) ? *lock : other;
    if (is_negligible(best))
        return mp_sprintf("Fixing %s would save nothing, despite %s of waiting: the threads that "
                          "waited had time to spare.",
                          best->name, mp_show_ns(delay_ns(best)).text);
    char *text =
        mp_sprintf("Fixing %s would save at most %s of %s", best->name,
                   mp_show_ns(mp_lock_critical_ns(best)).text, mp_show_ns(best->recorded_ns).text);
    if (other)
        add_runner_up(&text, other, best);
    mp_append(&text, ".");
    return text;
}
