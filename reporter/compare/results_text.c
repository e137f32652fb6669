#include "base/compiler.h"
#include "compare/compare.h"
#include "diff/heap.h"

#include <math.h>

/* Functions and sizes with a smaller share of the calls are left to the JSON. */
#define LEAST_SHARE 0.01

static void add_costs(struct mp_prose prose, struct mp_table *table,
                      const struct mp_comparison *comparison, enum mp_cost cost)
{
    mp_table_row(table, MP_PLAIN);
    mp_table_cell(table, "%s", mp_cost_name(cost));
    mp_table_style(table, MP_BOLD);
    MP_EACH (candidate, comparison->candidates)
        mp_table_cell(table, "%s", mp_show_cost(cost, candidate->changes[cost].change.after).text);
    if (comparison->candidates.count < 2)
        return;
    mp_table_row(table, MP_PLAIN);
    mp_table_cell(table, "  change");
    mp_table_cell(table, "%s", "");
    for (size_t i = 1; i < comparison->candidates.count; i++)
        mp_add_change_cell(prose, table, &comparison->candidates.items[i].changes[cost]);
}

static bool add_footprints(struct mp_table *table, const struct mp_comparison *comparison)
{
    bool is_known = false;
    mp_table_row(table, MP_PLAIN);
    mp_table_cell(table, "  asked for");
    MP_EACH (candidate, comparison->candidates) {
        struct mp_footprint footprint = mp_footprint_of(candidate);
        is_known |= !isnan(footprint.asked_bytes);
        mp_table_cell(
            table, "%s%s", footprint.estimated ? "~" : "",
            mp_show_heap_figure(MP_HEAP_PEAK, footprint.asked_bytes, footprint.error_bytes).text);
    }
    mp_table_row(table, MP_PLAIN);
    mp_table_cell(table, "  resident / asked");
    MP_EACH (candidate, comparison->candidates) {
        double ratio = mp_footprint_of(candidate).resident_per_asked;
        mp_table_cell(table, "%s%s", isnan(ratio) ? "" : "~", mp_show_amount(ratio).text);
    }
    return is_known;
}

static void add_net(struct mp_table *table, struct mp_net net, bool estimated)
{
    mp_table_cell(table, "%s%s", mp_net_mark(net, estimated), mp_show_ns(net.ns).text);
}

static void add_totals(struct mp_table *table, const struct mp_comparison *comparison)
{
    mp_table_row(table, MP_PLAIN);
    mp_table_cell(table, "allocator time");
    mp_table_style(table, MP_BOLD);
    MP_EACH (candidate, comparison->candidates) {
        struct mp_allocator_totals totals = mp_allocator_totals(candidate);
        add_net(table, totals.time, totals.estimated);
    }
    for (int frees = 0; frees < 2; frees++) {
        mp_table_row(table, MP_PLAIN);
        mp_table_cell(table, frees ? "  frees" : "  allocations");
        MP_EACH (candidate, comparison->candidates) {
            struct mp_allocator_totals totals = mp_allocator_totals(candidate);
            mp_table_cell(
                table, "%s%s", totals.counts_estimated ? "~" : "",
                mp_show_measure(MP_CALLS, frees ? totals.frees : totals.allocations).text);
        }
    }
}

static void add_cell(struct mp_table *table, const struct mp_candidate *candidate,
                     const struct mp_series *function, const struct mp_series *size,
                     enum mp_measure measure)
{
    struct mp_series *series =
        candidate->probed ? mp_series_find(candidate->probed->functions, function->name) : NULL;
    if (series && size)
        series = mp_series_find(series->parts, size->name);
    if (!series)
        mp_table_cell(table, "-");
    else if (measure == MP_CALLS)
        mp_table_cell(table, "%s%s", mp_direct_calls_are_estimated(&series->pooled) ? "~" : "",
                      mp_show_measure(measure, mp_sample_median(&series->direct_calls)).text);
    else
        add_net(table,
                (struct mp_net){mp_sample_median(&series->net_samples[measure]),
                                mp_stats_net(&series->pooled, measure).error_ns},
                series->pooled.estimated);
}

/* Of the whole function if `size` is NULL. */
static void add_figure(struct mp_table *table, const struct mp_comparison *comparison,
                       const struct mp_series *function, const struct mp_series *size,
                       enum mp_measure measure)
{
    mp_table_row(table, MP_PLAIN);
    if (size)
        mp_table_cell(table, "  %s %s", size->name, mp_measure_name(measure));
    else
        mp_table_cell(table, "%s %s", measure == MP_CALLS ? function->readable : " ",
                      mp_measure_name(measure));
    mp_table_style(table, measure == MP_CALLS ? MP_BOLD : MP_PLAIN);
    MP_EACH (candidate, comparison->candidates)
        add_cell(table, candidate, function, size, measure);
}

static void add_function(struct mp_table *table, const struct mp_comparison *comparison,
                         const struct mp_series *function)
{
    static const enum mp_measure shown[] = {MP_CALLS, MP_MEAN, MP_P50, MP_P90, MP_P99, MP_P999};
    for (size_t i = 0; i < MP_COUNT(shown); i++)
        add_figure(table, comparison, function, NULL, shown[i]);
    mp_series_list sizes = mp_series_in_order(function->parts);
    MP_EACH (size, sizes) {
        /* A few large blocks can take most of the time. */
        const struct mp_stats *part = &(*size)->pooled, *whole = &function->pooled;
        if (!mp_stats_direct_calls(part) ||
            ((double)mp_stats_direct_calls(part) <
                 LEAST_SHARE * (double)mp_stats_direct_calls(whole) &&
             mp_stats_best_ns(part, MP_TOTAL) <
                 10 * LEAST_SHARE * mp_stats_best_ns(whole, MP_TOTAL)))
            continue;
        add_figure(table, comparison, function, *size, MP_P50);
        add_figure(table, comparison, function, *size, MP_P99);
    }
    free(sizes.items);
}

/* The rows are those of the first candidate that has any: the program makes the same calls. */
static bool add_latencies(struct mp_table *table, const struct mp_comparison *comparison)
{
    const struct mp_runs *runs = NULL;
    MP_EACH (candidate, comparison->candidates)
        if (!runs && candidate->probed && candidate->probed->functions)
            runs = candidate->probed;
    if (runs)
        add_totals(table, comparison);
    mp_series_list functions = mp_series_in_order(runs ? runs->functions : NULL);
    double calls = 0;
    MP_EACH (function, functions)
        calls += (double)mp_stats_direct_calls(&(*function)->pooled);
    MP_EACH (function, functions)
        if ((double)mp_stats_direct_calls(&(*function)->pooled) >= LEAST_SHARE * calls)
            add_function(table, comparison, *function);
    free(functions.items);
    return runs;
}

void mp_comparison_print(struct mp_prose prose, const struct mp_comparison *comparison)
{
    struct mp_table *table = mp_table_new();
    mp_table_column(table, "figure", MP_LEFT | MP_SHRINKS);
    MP_EACH (candidate, comparison->candidates)
        mp_table_column(table, candidate->label, MP_SHRINKS);
    for (enum mp_cost cost = 0; cost < MP_COST_COUNT; cost++)
        add_costs(prose, table, comparison, cost);
    bool has_footprints = add_footprints(table, comparison);
    bool has_latencies = add_latencies(table, comparison);
    mp_prose_table(prose, table);

    fputc('\n', prose.out);
    MP_EACH (verdict, comparison->verdicts)
        mp_prose_sentence(prose, "%s", *verdict);
    MP_EACH (note, comparison->notes)
        mp_prose_sentence(prose, "%s", *note);
    if (comparison->repeats > 1)
        mp_prose_sentence(prose,
                          "Medians of %zu runs. Changes are from %s; %s those beyond the noise.",
                          comparison->repeats, comparison->candidates.items->label,
                          prose.markdown ? "bold marks" : "* marks");
    if (has_latencies)
        mp_prose_sentence(prose,
                          "Wall time, CPU time and peak memory come from runs without the probe. "
                          "The other times are net of it, and the malloc inside a new is not "
                          "counted again. " MP_UNSURE_LEGEND);
    if (has_footprints)
        mp_prose_sentence(prose,
                          "What was asked for is the heap's peak in the probed runs; ± is the "
                          "error of sampling it, which MONITORPROF_HEAP=exact removes. "
                          "The ratio is an estimate: peak memory has none of the probe's, but has "
                          "code, stacks and mapped files, and no page that was never touched.");
}
