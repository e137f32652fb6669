/* Deadlocks, orders that can lead to one, and locks that threads waited long for. */
#include "blame/finders.h"

#include "blame/missing_sets.h"
#include "blame/views.h"
#include "common/units.h"

#include <inttypes.h>

#define LEAST_WAIT_SHARE 0.05
#define LEAST_BUSY 0.5
enum { MOST_LOCKS = 2 };
/* Fewer are outliers, or a process that was stopped. */
enum { LEAST_GLIBC_WAITS = 3 };

void mp_find_deadlock(struct mp_findings *findings)
{
    if (!findings->stuck->deadlocks.count)
        return;
    const mp_cycle *cycle = &findings->stuck->deadlocks.items[0];
    const struct mp_flight *first = &cycle->items[0];
    mp_add_finding(findings, "deadlock", "top --once",
                   cycle->count == 1
                       ? mp_sprintf("Thread %" PRIu64
                                    " is deadlocked: %s waits for %s, which it holds itself.",
                                    first->tid, first->site->key, first->lock)
                       : mp_sprintf("%zu threads of process %" PRIu64
                                    " are deadlocked, over %s and %s%s.",
                                    cycle->count, first->pid, first->lock, cycle->items[1].lock,
                                    cycle->count > 2 ? " among others" : ""));
}

void mp_find_inversion(struct mp_findings *findings)
{
    char *text = mp_inversions_finding(&findings->locks->inversions);
    if (text)
        mp_add_finding(findings, "inversion", "locks", text);
}

static bool is_long_wait(double wait_ns, double net_run_ns)
{
    return wait_ns >= MP_FINDING_LEAST_NS && wait_ns >= LEAST_WAIT_SHARE * net_run_ns;
}

static char *describe_blame(const struct mp_lock_site *holder)
{
    if (!holder || !(holder->caused_wait_ns > 0) || !holder->stack->frames[0].address)
        return mp_strdup("");
    const struct mp_lock_origins *origins = &holder->held_from;
    if (!origins->lines.count)
        return mp_sprintf(" Holds from %s caused %s of that.", holder->stack->key,
                          mp_show_ns(holder->caused_wait_ns).text);
    return mp_sprintf(
        " Holds that end in %s caused about %s of that.", origins->lines.items->line->key,
        mp_show_ns(mp_lock_origin_ns(origins, origins->lines.items, holder->caused_wait_ns)).text);
}

static char *describe_contention(const struct mp_tracked_lock *lock, const char *span)
{
    const struct mp_lock_use *use = &lock->all;
    if (lock->releases_unseen)
        return mp_sprintf("Threads spent %s in slow acquisitions of %s in a %s of %s; %s.",
                          mp_show_ns(mp_lock_delay_ns(lock, use)).text, lock->name, span,
                          mp_show_ns(lock->recorded_ns).text, mp_why_figures_lack(lock));
    char *waiting =
        mp_sprintf("Threads waited %s for %s in a %s of %s", mp_show_ns(mp_lock_wait_ns(use)).text,
                   lock->name, span, mp_show_ns(lock->recorded_ns).text);
    char *blame = describe_blame(lock->holders.count ? lock->holders.items[0] : NULL);
    char *text;
    if (lock->gil)
        text = mp_sprintf("%s: only one of them can run Python code at a time.", waiting);
    else if (use->still_waiting)
        text = mp_sprintf("%s, and %" PRIu64 " had not got it by the end.%s", waiting,
                          use->still_waiting, blame);
    else if (lock->only_waits)
        text = mp_sprintf("%s.%s", waiting, blame);
    else
        text = mp_sprintf("%s; %s of %s%s acquisitions found it taken.%s", waiting,
                          mp_show_count(use->contended).text,
                          use->acquisitions_estimated ? "about " : "",
                          mp_show_count(mp_round_count(use->acquisitions)).text, blame);
    if (mp_lock_busy(lock) >= LEAST_BUSY && !mp_lock_holds_overlap(lock))
        mp_append(&text, " It was held %s%s of the time.", use->hold_estimated ? "about " : "",
                  mp_show_percent(mp_lock_busy(lock)).text);
    free(waiting);
    free(blame);
    return text;
}

static int most_gain_first(const void *left, const void *right)
{
    const struct mp_tracked_lock *a = *(void *const *)left, *b = *(void *const *)right;
    int order = MP_COMPARE(mp_lock_critical_ns(b), mp_lock_critical_ns(a));
    order = order ? order : MP_COMPARE(mp_lock_delay_ns(b, &b->all), mp_lock_delay_ns(a, &a->all));
    return order ? order : strcmp(a->identity, b->identity);
}

void mp_find_missing_sets(struct mp_findings *findings)
{
    unsigned missing = findings->locks->locks_left_out ? 0 : findings->locks->missing_sets;
    for (const struct mp_missing_set *set; (set = mp_next_missing_set(&missing));)
        mp_add_finding(findings, "unmeasured", "locks", mp_advise_set(set));
}

void mp_find_contention(struct mp_findings *findings, const struct mp_profile *profile)
{
    const char *span = mp_span_word(profile->partial || findings->locks->partly_measured);
    double net_share = mp_profile_net_share(profile);
    size_t found = 0;
    size_t others = 0;
    double others_ns = 0, unmeasured_ns = profile->recorded_ns;
    char *verdict = mp_which_fix_pays(findings->locks, MP_FINDING_LEAST_NS);
    MP_SORT(findings->locks->locks, most_gain_first);
    MP_EACH (lock, findings->locks->locks) {
        if (!mp_lock_may_be_finding(*lock))
            continue;
        double wait_ns = mp_lock_delay_ns(*lock, &(*lock)->all);
        if (is_long_wait(wait_ns, (*lock)->recorded_ns * net_share) && found++ < MOST_LOCKS) {
            mp_add_finding(findings, "contention", "locks", describe_contention(*lock, span));
        } else if (wait_ns > 0) {
            others++;
            others_ns += wait_ns;
            unmeasured_ns = fmin(unmeasured_ns, (*lock)->seen_in.unmeasured_ns);
        }
    }
    if (found && verdict)
        mp_add_finding(findings, "gain", "locks", verdict);
    else
        free(verdict);
    double measured_ns = profile->recorded_ns - unmeasured_ns;
    if (others > 1 && is_long_wait(others_ns, mp_net_run_ns(profile, measured_ns)))
        mp_add_finding(
            findings, "contention", "locks --by site",
            mp_sprintf("Threads waited at least %s, spread over %zu%s locks, in a %s of %s.",
                       mp_show_ns(others_ns).text, others, found ? " more" : "", span,
                       mp_show_ns(measured_ns).text));
}

void mp_find_glibc_waits(struct mp_findings *findings, const struct mp_profile *profile)
{
    const struct mp_glibc_waits *waits = &findings->locks->glibc;
    double run_ns = mp_net_run_ns(profile, profile->recorded_ns);
    for (enum mp_glibc_part part = 0; part < MP_GLIBC_PARTS; part++)
        if (waits->calls[part] >= LEAST_GLIBC_WAITS && is_long_wait(waits->ns[part], run_ns))
            mp_add_finding(findings, "glibc_lock", "slow", mp_describe_glibc_waits(waits, part));
}
