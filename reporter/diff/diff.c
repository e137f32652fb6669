#include "diff/diff.h"

#include "common/units.h"
#include "diff/barriers.h"
#include "diff/heap.h"
#include "diff/locks.h"
#include "model/rates.h"

#include <math.h>

/* Each figure's share of the false alarms. The steadiest get most; the extremes get none.
 * Nor does the net total, which carries the calibration's noise too: it can only follow others. */
static const double shares[MP_MEASURE_COUNT] = {
    [MP_CALLS] = 0.05, [MP_TOTAL] = 0.15, [MP_MEAN] = 0.05, [MP_P50] = 0.5,
    [MP_P90] = 0.1,    [MP_P99] = 0.1,    [MP_P999] = 0.05};

const char *mp_measure_name(enum mp_measure measure)
{
    static const char *const names[MP_MEASURE_COUNT] = {"calls", "total", "self", "min",
                                                        "mean",  "p50",   "p90",  "p99",
                                                        "p99.9", "max",   "net",  "net-self"};
    return names[measure];
}

struct mp_shown mp_show_measure(enum mp_measure measure, double value)
{
    return measure == MP_CALLS && isfinite(value) ? mp_show_count(mp_round_count(value))
                                                  : mp_show_ns(value);
}

/* `silent_runs` are those known not to have called a function that they lack. */
static mp_sample sample_of(const struct mp_series *series, enum mp_measure measure,
                           size_t silent_runs)
{
    mp_sample sample = {0};
    if (series)
        MP_EACH (value, series->samples[measure])
            *MP_PUSH(sample) = *value;
    else if (mp_measure_is_sum(measure))
        while (sample.count < silent_runs)
            (void)MP_PUSH(sample);
    return sample;
}

static const char *mark_of(const struct mp_runs *runs, const struct mp_series *series,
                           enum mp_measure measure, double value)
{
    if (!series || isnan(value))
        return "";
    const struct mp_stats *stats = &series->pooled;
    switch (measure) {
    case MP_CALLS:
        return stats->shared_calls > 0 ? "~" : "";
    case MP_TOTAL:
        return stats->estimated ? "~" : "";
    case MP_SELF:
        return stats->self_estimated ? "~" : "";
    case MP_MAXIMUM:
        return mp_max_is_of_sample(runs->rates, stats->estimated, value) ? "~" : "";
    case MP_NET_TOTAL:
        return mp_net_mark(mp_stats_net(stats, MP_TOTAL), stats->estimated);
    case MP_NET_SELF:
        return mp_net_mark(mp_stats_net(stats, MP_SELF), stats->self_estimated);
    default:
        return "";
    }
}

static void add_rows(const struct mp_diff *diff, mp_diff_rows *rows, struct mp_series *before,
                     struct mp_series *after, bool measured_alike);

static void add_row(const struct mp_diff *diff, mp_diff_rows *rows, struct mp_series *before,
                    struct mp_series *after, bool measured_alike)
{
    struct mp_diff_row *row = MP_PUSH(*rows);
    *row = (struct mp_diff_row){.series = after ? after : before, .before = before, .after = after};
    bool comparable = (before && after) || (measured_alike && row->series->listed_if_called);
    for (enum mp_measure measure = 0; measure < MP_MEASURE_COUNT; measure++) {
        mp_sample a = sample_of(before, measure, comparable ? diff->before->count : 0);
        mp_sample b = sample_of(after, measure, comparable ? diff->after->count : 0);
        struct mp_change change = mp_change_between(&a, &b, measure == MP_CALLS);
        row->figures[measure].change = change;
        row->marks[measure] =
            (struct mp_marks){mark_of(diff->before, before, measure, change.before),
                              mark_of(diff->after, after, measure, change.after)};
        free(a.items);
        free(b.items);
    }
    add_rows(diff, &row->parts, before ? before->parts : NULL, after ? after->parts : NULL,
             comparable);
}

static void add_rows(const struct mp_diff *diff, mp_diff_rows *rows, struct mp_series *before,
                     struct mp_series *after, bool measured_alike)
{
    for (struct mp_series *series = before; series; series = series->hh.next)
        add_row(diff, rows, series, mp_series_find(after, series->key), measured_alike);
    for (struct mp_series *series = after; series; series = series->hh.next)
        if (!mp_series_find(before, series->key))
            add_row(diff, rows, NULL, series, measured_alike);
}

static bool stands_out(const struct mp_diff_row *row, enum mp_measure measure, double threshold,
                       double level)
{
    const struct mp_change *change = &row->figures[measure].change;
    return (shares[measure] > 0 || measure == MP_NET_TOTAL) && 2 * change->chance < level &&
           fabs(change->relative) > (measure == MP_CALLS ? 0 : threshold);
}

/* One figure must pass at its share of the level. The row's others then need only the usual one. */
static void judge(struct mp_diff_row *row, double threshold, double level)
{
    bool changed = false;
    for (enum mp_measure measure = 0; measure < MP_MEASURE_COUNT; measure++)
        changed |= stands_out(row, measure, threshold, level * shares[measure]);
    for (enum mp_measure measure = 0; changed && measure < MP_MEASURE_COUNT; measure++)
        row->figures[measure].real = stands_out(row, measure, threshold, MP_FALSE_ALARM_RATE);
}

static struct mp_shown show_sampling(struct mp_rates rates)
{
    return rates.automatic ? (struct mp_shown){"auto"} : mp_show_range(rates.least, rates.most);
}

static bool lacks_nested_probes(const struct mp_runs *runs)
{
    for (const struct mp_series *series = runs->functions; series; series = series->hh.next)
        if (series->pooled.total_probes.unknown_ns > 0)
            return true;
    return false;
}

static void note_measuring(mp_strings *notes, const char *side, const struct mp_runs *runs)
{
    if (lacks_nested_probes(runs))
        *MP_PUSH(*notes) = mp_sprintf("%s: An earlier release recorded this, so net times still "
                                      "include the probes of the calls inside a call.",
                                      side);
    const struct mp_series *first = NULL;
    size_t count = 0;
    for (const struct mp_series *series = runs->functions; series; series = series->hh.next)
        if (series->unpicked_runs && !count++)
            first = series;
    if (!first)
        return;
    char *others = count > 1 ? mp_sprintf(" and %zu more", count - 1) : mp_strdup("");
    *MP_PUSH(*notes) = mp_sprintf("%s: A run in which sampling picked no call of a function gives "
                                  "no total for it. That happened to %s%s.",
                                  side, first->readable, others);
    free(others);
}

static void note_sampling(mp_strings *notes, struct mp_rates before, struct mp_rates after)
{
    if (before.automatic != after.automatic ||
        (!before.automatic && (before.least != after.least || before.most != after.most)))
        *MP_PUSH(*notes) = mp_sprintf(
            "The sides were sampled differently (%s before, %s after), which moves the "
            "times of calls with others inside, and the maxima. Sampled short calls also read some "
            "10 ns longer in their upper percentiles, as a probe that seldom runs is slower.",
            show_sampling(before).text, show_sampling(after).text);
    mp_rates_add(&before, after);
    if (before.most > 1)
        *MP_PUSH(*notes) = mp_sampling_sentences(before);
}

static void add_notes(struct mp_diff *diff, double threshold)
{
    const struct mp_runs *before = diff->before, *after = diff->after;
    if (mp_diff_knows_noise(diff) && before->count + after->count < 8)
        *MP_PUSH(diff->notes) = mp_strdup(
            "With so few runs only a large change can stand out; take five or more a side.");
    if (strcmp(before->patterns, after->patterns) != 0)
        *MP_PUSH(diff->notes) = mp_sprintf("The sides measured different functions: '%s' and '%s'.",
                                           before->patterns, after->patterns);
    MP_EACH (note, before->partly_measured)
        *MP_PUSH(diff->notes) = mp_sprintf("Before: %s", *note);
    MP_EACH (note, after->partly_measured)
        *MP_PUSH(diff->notes) = mp_sprintf("After: %s", *note);
    MP_EACH (note, after->notes)
        *MP_PUSH(diff->notes) = mp_strdup(*note);
    note_measuring(&diff->notes, "Before", before);
    note_measuring(&diff->notes, "After", after);
    note_sampling(&diff->notes, before->rates, after->rates);
    if (before->incomplete || after->incomplete)
        *MP_PUSH(diff->notes) =
            mp_sprintf("Some processes were killed or are still running: %zu before and %zu after.",
                       before->incomplete, after->incomplete);
    if (fabs(after->probe_ns / before->probe_ns - 1) > fmax(2 * threshold, 0.1))
        *MP_PUSH(diff->notes) = mp_sprintf(
            "An empty call read as %s before and %s after: the machine or its load differed, which "
            "moves the times of short calls.",
            mp_show_ns(before->probe_ns).text, mp_show_ns(after->probe_ns).text);
}

struct mp_diff *mp_diff_new(struct mp_runs *before, struct mp_runs *after, double threshold)
{
    struct mp_diff *diff = mp_allocate(1, sizeof *diff);
    *diff = (struct mp_diff){.before = before, .after = after};
    bool measured_alike =
        !strcmp(before->patterns, after->patterns) && !before->steered && !after->steered;
    add_rows(diff, &diff->rows, before->functions, after->functions, measured_alike);
    size_t tested = diff->rows.count + mp_diff_add_locks(diff, measured_alike) +
                    mp_diff_add_barriers(diff) + mp_diff_add_heap(diff);
    double level = MP_FALSE_ALARM_RATE / (double)MP_MAX(tested, 1);
    mp_diff_judge_locks(diff, threshold, level);
    mp_diff_judge_barriers(diff, threshold, level);
    mp_diff_judge_heap(diff, threshold, level);
    MP_EACH (row, diff->rows) {
        judge(row, threshold, level);
        MP_EACH (part, row->parts)
            judge(part, threshold, level / (double)row->parts.count);
    }
    add_notes(diff, threshold);
    return diff;
}

static bool has_changed(const struct mp_diff_row *row)
{
    for (enum mp_measure measure = 0; measure < MP_MEASURE_COUNT; measure++)
        if (row->figures[measure].real)
            return true;
    return false;
}

static double time_moved(const struct mp_diff_row *row)
{
    const struct mp_change *total = &row->figures[MP_NET_TOTAL].change;
    if (isnan(total->after - total->before))
        total = &row->figures[MP_TOTAL].change;
    return fmax(fabs(total->after - total->before), -1);
}

static int compare_rows(const void *a, const void *b)
{
    const struct mp_diff_row *left = a, *right = b;
    int order = MP_COMPARE(has_changed(right), has_changed(left));
    if (!order)
        order =
            MP_COMPARE(mp_role_is_idle(left->series->role), mp_role_is_idle(right->series->role));
    order = order ? order : MP_COMPARE(left->series->size_class, right->series->size_class);
    order = order ? order : MP_COMPARE(time_moved(right), time_moved(left));
    return order ? order : strcmp(left->series->key, right->series->key);
}

void mp_diff_sort(struct mp_diff *diff)
{
    MP_SORT(diff->rows, compare_rows);
    MP_EACH (row, diff->rows)
        MP_SORT(row->parts, compare_rows);
    mp_diff_sort_locks(diff);
}

const char *mp_diff_verdict(const struct mp_diff_row *row)
{
    const struct mp_figure *calls = &row->figures[MP_CALLS];
    bool slower = false, faster = false;
    for (enum mp_measure measure = MP_TOTAL; measure < MP_MEASURE_COUNT; measure++) {
        const struct mp_figure *figure = &row->figures[measure];
        /* More calls take more time without being any slower. */
        if (figure->real && !(calls->real && mp_measure_is_sum(measure)))
            *(figure->change.relative > 0 ? &slower : &faster) = true;
    }
    if (slower || faster)
        return !faster ? "slower" : !slower ? "faster" : "mixed";
    if (calls->real)
        return calls->change.relative > 0 ? "more calls" : "fewer calls";
    return mp_verdict_without_change(&calls->change);
}

char *mp_diff_summary(const struct mp_diff *diff)
{
    if (!mp_diff_knows_noise(diff))
        return mp_strdup("The noise is unknown from single runs, so no change is called real: give "
                         "a folder of runs for each side.");
    size_t changed = 0;
    MP_EACH (row, diff->rows)
        changed += has_changed(row);
    char *summary = changed ? mp_sprintf("%zu of %zu function%s", changed, diff->rows.count,
                                         diff->rows.count == 1 ? "" : "s")
                            : mp_strdup("No function");
    mp_append(&summary, " changed by more than the noise between runs.");
    size_t locks = 0;
    MP_EACH (row, diff->locks)
        locks += mp_lock_has_changed(row);
    if (locks)
        mp_append(&summary, " %zu lock%s did%s.", locks, locks == 1 ? "" : "s",
                  changed ? " too" : "");
    size_t barriers = 0;
    MP_EACH (row, diff->barriers)
        barriers += row->wait.real;
    if (barriers)
        mp_append(&summary, " The waiting at %zu barrier%s did%s.", barriers,
                  barriers == 1 ? "" : "s", changed || locks ? " too" : "");
    size_t lines = 0;
    MP_EACH (row, diff->heap_lines)
        lines += mp_heap_has_changed(row);
    const char *too = changed || locks || barriers ? " too" : "";
    if (mp_heap_has_changed(&diff->heap))
        mp_append(&summary, " The heap did%s.", too);
    else if (lines)
        mp_append(&summary, " %zu of the heap's lines did%s.", lines, too);
    return summary;
}

void mp_diff_free(struct mp_diff *diff)
{
    MP_EACH (row, diff->rows)
        free(row->parts.items);
    MP_EACH (check, diff->checks)
        free(check->text);
    free(diff->rows.items);
    free(diff->locks.items);
    free(diff->barriers.items);
    free(diff->heap_lines.items);
    free(diff->checks.items);
    mp_strings_free(&diff->notes);
    mp_runs_free(diff->before);
    mp_runs_free(diff->after);
    free(diff);
}
