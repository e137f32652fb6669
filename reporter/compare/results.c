#include "base/text.h"
#include "compare/compare.h"
#include "model/rates.h"

#include <math.h>

/* A smaller difference is no reason to choose one allocator over another. */
#define LEAST_DIFFERENCE 0.01

struct mp_allocator_totals mp_allocator_totals(const struct mp_candidate *candidate)
{
    struct mp_runs *runs = candidate->probed;
    if (!runs)
        return (struct mp_allocator_totals){.allocations = NAN, .frees = NAN, .time = {NAN, NAN}};
    struct mp_allocator_totals totals = {.allocations = mp_sample_median(&runs->allocations),
                                         .frees = mp_sample_median(&runs->frees),
                                         .time = {mp_sample_median(&runs->allocator_ns),
                                                  mp_sample_median(&runs->allocator_error_ns)}};
    for (const struct mp_series *series = runs->functions; series; series = series->hh.next) {
        totals.estimated |= series->pooled.estimated;
        totals.counts_estimated |= mp_direct_calls_are_estimated(&series->pooled);
    }
    return totals;
}

struct mp_footprint mp_footprint_of(const struct mp_candidate *candidate)
{
    if (!candidate->probed)
        return (struct mp_footprint){
            .asked_bytes = NAN, .error_bytes = NAN, .resident_per_asked = NAN};
    struct mp_heap_runs *heap = &candidate->probed->heap;
    double asked = mp_sample_median(&heap->total.values[MP_HEAP_PEAK]);
    double error = mp_sample_median(&heap->total.errors[MP_HEAP_PEAK]);
    double resident = candidate->changes[MP_PEAK_MEMORY].change.after;
    return (struct mp_footprint){.asked_bytes = asked,
                                 .error_bytes = error,
                                 .resident_per_asked = asked > error ? resident / asked : NAN,
                                 .estimated = heap->is_estimated};
}

const char *mp_cost_name(enum mp_cost cost)
{
    static const char *const names[] = {"wall time", "CPU time", "peak memory"};
    return names[cost];
}

struct mp_shown mp_show_cost(enum mp_cost cost, double value)
{
    return cost == MP_PEAK_MEMORY ? mp_show_bytes(value) : mp_show_ns(value);
}

static struct mp_figure difference(const struct mp_comparison *comparison,
                                   struct mp_candidate *from, struct mp_candidate *to,
                                   enum mp_cost cost)
{
    struct mp_change change = mp_change_between(&from->costs[cost], &to->costs[cost], false);
    double level = MP_FALSE_ALARM_RATE / (double)comparison->candidates.count;
    return (struct mp_figure){change,
                              change.chance < level && fabs(change.relative) > LEAST_DIFFERENCE};
}

static void check_effect(struct mp_comparison *comparison, struct mp_candidate *candidate)
{
    if (!candidate->probed || !candidate->probed->allocators.count) {
        *MP_PUSH(comparison->notes) = mp_sprintf(
            "No malloc was seen under %s: the program makes none, is static or has its own.",
            candidate->label);
        return;
    }
    candidate->in_effect = true;
    const char *expected = candidate->library ? mp_base_name(candidate->library) : "libc.so.6";
    MP_EACH (object, candidate->probed->allocators) {
        if (!strcmp(*object, expected))
            continue;
        candidate->in_effect = false;
        *MP_PUSH(comparison->notes) =
            mp_sprintf("Under %s, malloc came from %s, so its figures are not that allocator's.",
                       candidate->label, *object);
    }
}

static void note_sampling(struct mp_comparison *comparison)
{
    struct mp_rates rates = {0};
    char *labels = NULL;
    MP_EACH (candidate, comparison->candidates) {
        if (!mp_allocator_totals(candidate).estimated)
            continue;
        mp_rates_add(&rates, candidate->probed->rates);
        mp_append(&labels, "%s%s", labels ? ", " : "", candidate->label);
    }
    if (!labels)
        return;
    char *sentences = mp_sampling_sentences(rates);
    *MP_PUSH(comparison->notes) =
        mp_sprintf("MONITORPROF_SAMPLE was set for the probed runs of %s. %s", labels, sentences);
    free(sentences);
    free(labels);
    MP_EACH (candidate, comparison->candidates) {
        struct mp_allocator_totals totals = mp_allocator_totals(candidate);
        if (totals.estimated && isnan(totals.time.ns))
            *MP_PUSH(comparison->notes) =
                mp_sprintf("Sampling picked too few calls to give the allocator time of %s.",
                           candidate->label);
    }
}

/* Says each thing once, with the candidates that it holds for. */
static void note_heaps(struct mp_comparison *comparison)
{
    mp_strings said = {0};
    MP_EACH (candidate, comparison->candidates) {
        if (!candidate->probed)
            continue;
        MP_EACH (note, candidate->probed->heap.notes) {
            if (mp_strings_have(&said, *note))
                continue;
            *MP_PUSH(said) = mp_strdup(*note);
            char *labels = NULL;
            MP_EACH (each, comparison->candidates)
                if (each->probed && mp_strings_have(&each->probed->heap.notes, *note))
                    mp_append(&labels, "%s%s", labels ? ", " : "", each->label);
            *MP_PUSH(comparison->notes) = mp_sprintf("Under %s: %s", labels, *note);
            free(labels);
        }
    }
    mp_strings_free(&said);
}

static void add_verdict(struct mp_comparison *comparison, enum mp_cost cost)
{
    struct mp_candidate *best = NULL;
    size_t rivals = 0;
    MP_EACH (candidate, comparison->candidates) {
        rivals += candidate->in_effect;
        if (candidate->in_effect &&
            (!best || candidate->changes[cost].change.after < best->changes[cost].change.after))
            best = candidate;
    }
    if (!best || rivals < 2)
        return;
    char *ties = NULL;
    MP_EACH (candidate, comparison->candidates)
        if (candidate != best && candidate->in_effect &&
            !difference(comparison, best, candidate, cost).real)
            mp_append(&ties, "%s%s", ties ? ", " : "", candidate->label);
    char *text = mp_sprintf("Least %s: %s (%s)", mp_cost_name(cost), best->label,
                            mp_show_cost(cost, best->changes[cost].change.after).text);
    if (comparison->repeats == 1)
        mp_append(&text, ", but the noise is unknown from single runs.");
    else if (ties)
        mp_append(&text, ", but within the noise of %s.", ties);
    else
        mp_append(&text, ", by more than the noise.");
    free(ties);
    *MP_PUSH(comparison->verdicts) = text;
}

void mp_judge_candidates(struct mp_comparison *comparison)
{
    MP_EACH (candidate, comparison->candidates) {
        check_effect(comparison, candidate);
        for (enum mp_cost cost = 0; cost < MP_COST_COUNT; cost++)
            candidate->changes[cost] =
                difference(comparison, comparison->candidates.items, candidate, cost);
    }
    note_sampling(comparison);
    note_heaps(comparison);
    for (enum mp_cost cost = 0; cost < MP_COST_COUNT; cost++)
        add_verdict(comparison, cost);
}

static int compare_series(const void *a, const void *b)
{
    const struct mp_series *left = *(struct mp_series *const *)a;
    const struct mp_series *right = *(struct mp_series *const *)b;
    int order = MP_COMPARE(left->size_class, right->size_class);
    order = order ? order : MP_COMPARE(left->role, right->role);
    order = order ? order : mp_stats_compare(&left->pooled, &right->pooled, MP_CALLS);
    return order ? order : strcmp(left->name, right->name);
}

mp_series_list mp_series_in_order(struct mp_series *table)
{
    mp_series_list list = {0};
    for (struct mp_series *series = table; series; series = series->hh.next)
        *MP_PUSH(list) = series;
    MP_SORT(list, compare_series);
    return list;
}

void mp_comparison_free(struct mp_comparison *comparison)
{
    MP_EACH (candidate, comparison->candidates) {
        free(candidate->label);
        free(candidate->library);
        mp_strings_free(&candidate->settings);
        for (enum mp_cost cost = 0; cost < MP_COST_COUNT; cost++)
            free(candidate->costs[cost].items);
        mp_runs_free(candidate->probed);
    }
    free(comparison->candidates.items);
    mp_strings_free(&comparison->verdicts);
    mp_strings_free(&comparison->notes);
}
