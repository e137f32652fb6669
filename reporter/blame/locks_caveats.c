#include "blame/missing_sets.h"
#include "blame/views.h"
#include "common/units.h"
#include "model/rates.h"
#include "symbols/shims.h"

#define MOST_QUIETLY_UNPLACED 0.01
enum { MOST_UNDERSTATED = 3 };

static bool has_unsure_holds(const struct mp_lock_use *use)
{
    return mp_net_is_unsure(mp_lock_net_hold(use)) ||
           mp_net_is_unsure(mp_lock_hold_percentile(use, 50));
}

static void add_hold_caveat(mp_strings *caveats, const struct mp_locks *locks)
{
    bool held = false, gross = false, unsure = false;
    MP_EACH (lock, locks->locks) {
        held |= (*lock)->all.hold.count > 0;
        gross |= (*lock)->all.hold_probes.uncalibrated;
        unsure = unsure || has_unsure_holds(&(*lock)->all);
        MP_EACH (site, (*lock)->holders)
            unsure = unsure || has_unsure_holds(&(*site)->use);
    }
    if (held)
        *MP_PUSH(*caveats) =
            mp_sprintf("%s%s",
                       gross ? "Holds that an earlier release recorded include the probes' time."
                             : "Holds are net of the probes' time; waits are as measured.",
                       unsure ? " " MP_UNSURE_LEGEND : "");
}

static char *sampling_caveat(struct mp_rates rates)
{
    char *text = mp_rates_clause(rates);
    mp_append(&text, ". Every contended acquisition was timed and blamed. A hold that sampling "
                     "passed over is not timed, however long it is: figures marked ~ come from the "
                     "sample, and the longest holds may be missing from them.");
    return text;
}

static void add_understated(mp_strings *caveats, const struct mp_locks *locks)
{
    size_t count = 0;
    MP_EACH (lock, locks->locks) {
        const struct mp_lock_site *site = (*lock)->understated;
        if (!site || count++ >= MOST_UNDERSTATED)
            continue;
        *MP_PUSH(*caveats) = mp_sprintf(
            "%s was probably held for longer than the sample shows: holds from %s caused %s of "
            "waiting, and %s. MONITORPROF_SAMPLE=1 times them all.",
            (*lock)->name, site->stack->key, mp_show_ns(site->caused_wait_ns).text,
            site->use.hold.count ? "those that were timed are too short for that"
                                 : "none of them was timed");
    }
    if (count > MOST_UNDERSTATED)
        *MP_PUSH(*caveats) = mp_sprintf("The same goes for %s more of the locks.",
                                        mp_show_count(count - MOST_UNDERSTATED).text);
}

mp_strings mp_locks_caveats(const struct mp_locks *locks)
{
    bool gil = false, overflow = false, partial = false, futex_lock = false, off_path = false,
         on_path = false, unreleased = false, parking = false, wrapped = false;
    MP_EACH (lock, locks->locks) {
        gil |= (*lock)->gil;
        overflow |= (*lock)->overflow;
        partial |= (*lock)->partial;
        futex_lock |= !strcmp((*lock)->kind, "futex");
        unreleased |= (*lock)->releases_unseen;
        bool was_waited_for = mp_lock_delay_ns(*lock, &(*lock)->all) > 0;
        wrapped |= mp_lock_is_wrapped(*lock);
        parking |= (*lock)->parks_idlers && was_waited_for;
        *(mp_lock_has_path(*lock) ? &on_path : &off_path) |= was_waited_for;
    }

    mp_strings caveats = {0};
    unsigned missing = locks->missing_sets;
    for (const struct mp_missing_set *set; (set = mp_next_missing_set(&missing));)
        *MP_PUSH(caveats) = mp_advise_set(set);
    mp_glibc_caveats(&caveats, &locks->glibc);
    if (on_path)
        *MP_PUSH(caveats) = mp_strdup(
            "The most gain follows the critical path through locks, signals, barriers and joins. "
            "It takes each thread to do the same work, and to wait for others in no further way.");
    if (off_path)
        *MP_PUSH(caveats) = mp_strdup(
            "Where no path leads from a lock's waiters to the end of the run, as in a service, the "
            "most gain is marked <, and is all the time in which some thread waited. A lock that "
            "is always busy bounds the throughput.");
    if (unreleased)
        *MP_PUSH(caveats) = mp_sprintf(
            "Of a lock marked slow, no release was seen: its function has no @unlock role, or is "
            "inlined. The figure is the time in its acquisitions of %s or more.",
            mp_show_ns(MP_SLOW_ACQUISITION_NS).text);
    if (locks->locks_left_out)
        *MP_PUSH(caveats) = mp_strdup("MONITORPROF_FUNCTIONS did not include @lock, so only the "
                                      "lock functions that it named were measured.");
    if (locks->locks_added)
        *MP_PUSH(caveats) = mp_strdup("MONITORPROF_FUNCTIONS did not include @lock, so only the "
                                      "lock functions that it or 'ctl add' chose were measured.");
    if (locks->partly_measured)
        *MP_PUSH(caveats) = mp_strdup(
            "After 'ctl add' or 'ctl remove', lock functions were measured for only part of the "
            "recording. A lock's figures are of that part, and holds from before it are not seen.");
    if (locks->partly_recorded)
        *MP_PUSH(caveats) = mp_strdup(
            "A wait that crossed 'ctl stop' or 'ctl reset' counts only for its part inside the "
            "recording. One that began while paused is not seen.");
    if (locks->wrapper)
        *MP_PUSH(caveats) = mp_depth_advice(locks->wrapper->key, locks->depth);
    if (gil)
        *MP_PUSH(caveats) = mp_strdup(
            "The GIL is seen through its condition variable. Its total wait is measured, but a "
            "long wait appears as several of one switch interval, so its contended count is an "
            "upper bound. Its holders and hold time cannot be seen.");
    if (wrapped)
        *MP_PUSH(caveats) = mp_strdup("A lock with roles is listed beside the lock that it is "
                                      "built on. The totals count their waiting once.");
    if (parking)
        *MP_PUSH(caveats) =
            mp_strdup("Redis and Valkey hold io_threads_mutex to park I/O threads that have no "
                      "work. That waiting is idle time, and makes no finding.");
    if (futex_lock)
        *MP_PUSH(caveats) =
            mp_strdup("Of a lock built on futex calls, only the time asleep is "
                      "seen, and not its spinning. Its holder is the code that woke the waiter.");
    if (overflow || partial)
        *MP_PUSH(caveats) = mp_strdup(
            "The recorder's tables filled up. The totals still count every acquisition, but later "
            "locks share one row, and a lock marked partial may have further uses in that row.");
    MP_EACH (note, locks->notes)
        *MP_PUSH(caveats) = mp_strdup(*note);
    mp_inversions_caveat(&caveats, &locks->inversions);
    add_hold_caveat(&caveats, locks);
    if (locks->rates.most > 1)
        *MP_PUSH(caveats) = sampling_caveat(locks->rates);
    if ((double)locks->unplaced > MOST_QUIETLY_UNPLACED * locks->acquisitions)
        *MP_PUSH(caveats) = mp_sprintf(
            "No lock's figures have %s of the calls to take one: sampling timed none like them.",
            mp_show_count(locks->unplaced).text);
    add_understated(&caveats, locks);
    *MP_PUSH(caveats) = mp_strdup(
        "Not visible: locks that only spin on atomics or enter the kernel without libc, as Go's "
        "do. Waiting for those counts as time in the function that takes them, unless that is "
        "given a role such as @lock.");
    return caveats;
}
