#include "base/compiler.h"
#include "blame/views.h"
#include "common/text.h"
#include "common/units.h"
#include "model/rates.h"
#include "render/table.h"

#include <inttypes.h>
#include <math.h>

enum { LOCKS_IN_DETAIL = 3, SITES_IN_DETAIL = 5 };

static size_t limit(size_t count, size_t most)
{
    return most ? MP_MIN(count, most) : count;
}

static const char *mark(bool estimated)
{
    return estimated ? "~" : "";
}

static void add_percentile(struct mp_table *table, const struct mp_distribution *time,
                           double percent)
{
    mp_table_cell(table, "%s", mp_show_ns(mp_percentile(time, percent)).text);
}

static void add_spread_columns(struct mp_table *table)
{
    mp_table_column(table, "p50", MP_OPTIONAL);
    mp_table_column(table, "p99", MP_OPTIONAL);
    mp_table_column(table, "max", MP_OPTIONAL);
}

static void add_spread(struct mp_table *table, const struct mp_distribution *time)
{
    add_percentile(table, time, 50);
    add_percentile(table, time, 99);
    add_percentile(table, time, 100);
}

static void add_hold_total(struct mp_table *table, const struct mp_lock_use *use)
{
    struct mp_net net = {mp_lock_best_hold_ns(use), mp_lock_net_hold(use).error_ns};
    mp_table_cell(table, "%s%s", mp_net_mark(net, use->hold_estimated), mp_show_ns(net.ns).text);
}

static void add_hold_percentile(struct mp_table *table, const struct mp_lock_use *use,
                                double percent)
{
    struct mp_net net = mp_lock_hold_percentile(use, percent);
    mp_table_cell(table, "%s%s", mp_net_mark(net, use->hold_estimated), mp_show_ns(net.ns).text);
}

/* Where no more is known, the time in slow acquisitions stands for the waiting. */
static void add_delay(struct mp_table *table, const struct mp_tracked_lock *lock,
                      const struct mp_lock_use *use)
{
    mp_table_cell(table, "%s%s", lock->releases_unseen ? "slow " : "",
                  mp_show_ns(mp_lock_delay_ns(lock, use)).text);
}

static void add_use(struct mp_table *table, const struct mp_tracked_lock *lock,
                    const struct mp_lock_use *use)
{
    mp_table_cell(table, "%s%s", mark(use->acquisitions_estimated && !lock->only_waits),
                  lock->only_waits ? "-" : mp_show_count(mp_round_count(use->acquisitions)).text);
    mp_table_cell(table, "%s", lock->releases_unseen ? "-" : mp_show_count(use->contended).text);
    add_delay(table, lock, use);
    add_hold_total(table, use);
    double busy = mp_lock_busy(lock);
    bool is_whole = use == &lock->all;
    double gain = mp_lock_critical_ns(lock);
    mp_table_cell(table, "%s%s", is_whole && gain > 0 && !mp_lock_has_path(lock) ? "<" : "",
                  is_whole ? mp_show_ns(gain).text : "");
    mp_table_cell(table, "%s%s",
                  is_whole ? mp_busy_mark(busy, use->hold_estimated, mp_lock_holds_overlap(lock))
                           : "",
                  is_whole ? mp_show_percent(busy).text : "");
    add_percentile(table, &use->wait, 50);
    add_percentile(table, &use->wait, 99);
    add_hold_percentile(table, use, 50);
    add_hold_percentile(table, use, 99);
}

static char *label_of(const struct mp_locks *locks, const struct mp_tracked_lock *lock)
{
    char several[48] = "", pid[48] = "";
    if (lock->instances > 1)
        (void)snprintf(several, sizeof several, "%s x ", mp_show_count(lock->instances).text);
    if (locks->processes > 1 && lock->pid)
        (void)snprintf(pid, sizeof pid, " [pid %" PRIu64 "]", lock->pid);
    return mp_sprintf("%s%s%s%s", several, lock->name, lock->partial ? " (partial)" : "", pid);
}

static void add_lock(struct mp_table *table, const struct mp_locks *locks,
                     const struct mp_tracked_lock *lock)
{
    char *label = label_of(locks, lock);
    mp_table_row(table, lock->waiters.count ? MP_PLAIN : MP_DIM);
    mp_table_cell(table, "%s", label);
    free(label);
    add_use(table, lock, &lock->all);
    if (!lock->readers.acquire.count || lock->overflow)
        return;
    mp_table_row(table, MP_DIM);
    mp_table_cell(table, "  readers");
    add_use(table, lock, &lock->readers);
    mp_table_row(table, MP_DIM);
    mp_table_cell(table, "  writers");
    add_use(table, lock, &lock->writers);
}

static void add_rest(struct mp_table *table, size_t count, size_t shown, const char *advice)
{
    if (count > shown)
        mp_table_line(table, MP_DIM, "... and %s more; --limit 0 shows all%s",
                      mp_show_count(count - shown).text, advice);
}

static void print_overview(FILE *out, const struct mp_locks *locks, size_t most)
{
    static const char *const percentiles[] = {"wait p50", "wait p99", "hold p50", "hold p99"};
    struct mp_table *table = mp_table_new();
    mp_table_column(table, "lock", MP_LEFT | MP_SHRINKS | MP_SPILLS);
    mp_table_column(table, "acquired", MP_RIGHT);
    mp_table_column(table, "contended", MP_RIGHT);
    mp_table_column(table, "wait", MP_RIGHT);
    mp_table_column(table, "hold", MP_RIGHT);
    mp_table_column(table, "most gain", MP_RIGHT);
    mp_table_column(table, "busy", MP_OPTIONAL);
    for (size_t i = 0; i < MP_COUNT(percentiles); i++)
        mp_table_column(table, percentiles[i], MP_OPTIONAL);
    size_t shown = 0;
    for (size_t i = 0; i < locks->locks.count; i++)
        if (i < limit(locks->locks.count, most) || locks->locks.items[i]->overflow) {
            add_lock(table, locks, locks->locks.items[i]);
            shown++;
        }
    add_rest(table, locks->locks.count, shown,
             locks->options.by_site ? "" : ", and --by site groups them");
    mp_table_print(table, out);
}

static void add_site_row(struct mp_table *table, const struct mp_lock_site *site)
{
    mp_table_row(table, MP_PLAIN);
    mp_table_cell(table, "  %s%s", site->stack->key, site->shared ? " [reader]" : "");
}

static void add_origins(struct mp_table *table, const char *label,
                        const struct mp_lock_origins *origins, double ns, size_t most)
{
    size_t shown = limit(origins->lines.count, most);
    for (size_t i = 0; i < shown; i++) {
        const struct mp_lock_origin *origin = &origins->lines.items[i];
        mp_table_row(table, MP_PLAIN);
        mp_table_cell(table, "    %s %s", label, origin->line->key);
        mp_table_cell(table, "~%s", mp_show_ns(mp_lock_origin_ns(origins, origin, ns)).text);
    }
    add_rest(table, origins->lines.count, shown, "");
}

static void print_holders(FILE *out, const struct mp_tracked_lock *lock, size_t most)
{
    struct mp_table *table = mp_table_new();
    mp_table_column(table, "  held by", MP_LEFT | MP_SHRINKS | MP_SPILLS);
    mp_table_column(table, "wait caused", MP_RIGHT);
    mp_table_column(table, "holds", MP_RIGHT);
    mp_table_column(table, "held", MP_RIGHT);
    add_spread_columns(table);
    size_t shown = limit(lock->holders.count, most);
    for (size_t i = 0; i < shown; i++) {
        const struct mp_lock_site *site = lock->holders.items[i];
        add_site_row(table, site);
        mp_table_cell(table, "%s", mp_show_ns(site->caused_wait_ns).text);
        if (!lock->only_waits && (site->use.acquisitions > 0 || site->use.hold.count))
            mp_table_cell(table, "%s%s", mark(site->use.acquisitions_estimated),
                          mp_show_count(mp_round_count(site->use.acquisitions)).text);
        else
            mp_table_cell(table, "-");
        add_hold_total(table, &site->use);
        add_hold_percentile(table, &site->use, 50);
        add_hold_percentile(table, &site->use, 99);
        add_hold_percentile(table, &site->use, 100);
        add_origins(table, "released in", &site->held_from, site->caused_wait_ns, most);
    }
    add_rest(table, lock->holders.count, shown, "");
    mp_table_print(table, out);
    for (size_t i = 0; i < shown; i++) {
        const struct mp_lock_site *site = lock->holders.items[i];
        if (mp_why_no_holds(site))
            mp_print_wrapped(out, 4, "  No times for %s: %s.", site->stack->key,
                             mp_why_no_holds(site));
    }
}

static void print_waiters(FILE *out, const struct mp_tracked_lock *lock, size_t most)
{
    struct mp_table *table = mp_table_new();
    mp_table_column(table, "  waited in", MP_LEFT | MP_SHRINKS | MP_SPILLS);
    mp_table_column(table, "wait", MP_RIGHT);
    mp_table_column(table, "waits", MP_RIGHT);
    add_spread_columns(table);
    size_t shown = limit(lock->waiters.count, most);
    for (size_t i = 0; i < shown; i++) {
        const struct mp_lock_use *use = &lock->waiters.items[i]->use;
        add_site_row(table, lock->waiters.items[i]);
        const struct mp_distribution *waits = lock->releases_unseen ? &use->slow : &use->wait;
        add_delay(table, lock, use);
        mp_table_cell(table, "%s",
                      mp_show_count(mp_round_count(waits->weight) + use->still_waiting).text);
        add_spread(table, waits);
        add_origins(table, "from", &lock->waiters.items[i]->waited_from, use->wait.sum, most);
    }
    add_rest(table, lock->waiters.count, shown, "");
    mp_table_print(table, out);
}

static void print_detail(FILE *out, const struct mp_locks *locks,
                         const struct mp_tracked_lock *lock, size_t most)
{
    char *label = label_of(locks, lock);
    mp_print_heading(out, "%s: %s %s in a %s of %s", label,
                     mp_show_ns(mp_lock_delay_ns(lock, &lock->all)).text,
                     lock->releases_unseen ? "in slow acquisitions" : "of waiting",
                     mp_span_word(locks->partly_recorded || lock->seen_in.unmeasured_ns > 0),
                     mp_show_ns(lock->recorded_ns).text);
    free(label);
    if (mp_why_figures_lack(lock))
        mp_print_wrapped(out, 4, "  Some figures are missing: %s.", mp_why_figures_lack(lock));
    if (lock->all.failed > 0)
        fprintf(out, "  Attempts that failed or timed out: %s%s\n",
                mark(lock->all.acquisitions_estimated),
                mp_show_count(mp_round_count(lock->all.failed)).text);
    if (lock->all.still_waiting)
        fprintf(out, "  Threads still waiting for it: %" PRIu64 "\n", lock->all.still_waiting);
    if (lock->holders.count) {
        print_holders(out, lock, most);
        fputc('\n', out);
    }
    print_waiters(out, lock, most);
}

/* They come before those for locks. */
static size_t count_idle_waits(const struct mp_locks *locks)
{
    size_t count = 0;
    while (count < locks->waits.count && !locks->waits.items[count]->for_lock)
        count++;
    return count;
}

static void print_waits(FILE *out, const struct mp_locks *locks, size_t most)
{
    mp_print_heading(out, "Other waits: idle time, unless the caller builds a lock from them");
    struct mp_table *table = mp_table_new();
    mp_table_column(table, "caller", MP_LEFT | MP_SHRINKS | MP_SPILLS);
    mp_table_column(table, "in", MP_LEFT);
    mp_table_column(table, "calls", MP_RIGHT);
    mp_table_column(table, "wait", MP_RIGHT);
    add_spread_columns(table);
    mp_table_column(table, "on", MP_LEFT | MP_SHRINKS);
    size_t count = count_idle_waits(locks), shown = limit(count, most);
    for (size_t i = 0; i < shown; i++) {
        const struct mp_wait *wait = locks->waits.items[i];
        mp_table_row(table, MP_PLAIN);
        mp_table_cell(table, "%s", wait->stack->key);
        mp_table_cell(table, "%s", wait->function);
        mp_table_cell(table, "%s", mp_show_count(mp_round_count(wait->calls)).text);
        mp_table_cell(table, "%s%s", mark(wait->estimated && wait->time.count),
                      mp_show_ns(wait->time.count ? wait->time.sum : NAN).text);
        const struct mp_distribution *typical =
            mp_wait_has_only_stalls(wait) ? &(struct mp_distribution){0} : &wait->time;
        add_percentile(table, typical, 50);
        add_percentile(table, typical, 99);
        double max_ns = mp_percentile(&wait->time, 100);
        mp_table_cell(table, "%s%s",
                      mark(mp_max_is_of_sample(locks->rates, wait->estimated, max_ns)),
                      mp_show_ns(max_ns).text);
        mp_table_cell(table, "%s", wait->on ? wait->on : "(several)");
    }
    add_rest(table, count, shown, "");
    mp_table_print(table, out);
}

static void print_totals(FILE *out, const struct mp_locks *locks)
{
    if (!locks->locks.count && !(locks->acquisitions > 0)) {
        fputs("No acquisition of a lock was recorded.\n", out);
        return;
    }
    uint64_t acquisitions = mp_round_count(locks->acquisitions);
    fprintf(out, "%s%s acquisition%s", mark(locks->acquisitions_estimated),
            mp_show_count(acquisitions).text, acquisitions == 1 ? "" : "s");
    if (!locks->unseen || locks->unseen < locks->locks.count)
        fprintf(out, ", %s contended, %s of waiting", mp_show_count(locks->contended).text,
                mp_show_ns(locks->wait_ns).text);
    if (locks->unseen)
        fprintf(out, "; %s in slow acquisitions, where waiting cannot be seen",
                mp_show_ns(locks->slow_ns).text);
    fputc('\n', out);
}

void mp_locks_text(FILE *out, const struct mp_locks *locks, size_t most)
{
    print_totals(out, locks);
    if (locks->locks.count) {
        fputc('\n', out);
        print_overview(out, locks, most);
        char *verdict = mp_which_fix_pays(locks, 0);
        if (verdict) {
            fputc('\n', out);
            mp_print_wrapped(out, 2, "%s", verdict);
        }
        free(verdict);
    }
    size_t detailed = limit(locks->locks.count, most ? MP_MIN(most, LOCKS_IN_DETAIL) : 0);
    for (size_t i = 0; i < detailed && locks->locks.items[i]->waiters.count; i++)
        print_detail(out, locks, locks->locks.items[i], most ? SITES_IN_DETAIL : 0);
    mp_inversions_text(out, &locks->inversions, most);
    if (count_idle_waits(locks))
        print_waits(out, locks, most);

    fputc('\n', out);
    mp_strings caveats = mp_locks_caveats(locks);
    MP_EACH (caveat, caveats)
        mp_print_wrapped(out, 2, "%s", *caveat);
    mp_strings_free(&caveats);
}
