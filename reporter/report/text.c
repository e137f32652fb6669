/* The tables of the text report. */
#include "report/parts.h"

#include "base/compiler.h"
#include "common/text.h"
#include "common/units.h"
#include "model/namesakes.h"
#include "model/rates.h"
#include "render/histogram.h"
#include "render/table.h"

#include <math.h>

enum {
    HISTOGRAM_CELLS = 30,
    /* A narrower terminal gets the percentiles in a table of their own. */
    ONE_TABLE_WIDTH = 120,
    TIME_COLUMN_WIDTH = 10,
};

enum columns { TOTALS = 1, PERCENTILES = 2, SHAPE = 4 };

static const struct {
    const char *title;
    enum mp_measure measure;
} percentiles[] = {
    {"p50", MP_P50}, {"p90", MP_P90}, {"p99", MP_P99}, {"p99.9", MP_P999}, {"max", MP_MAXIMUM}};

struct sheet {
    const struct mp_profile *profile;
    const struct mp_report_options *options;
    struct mp_axis axis;
    struct mp_rates rates;
    bool with_net, with_self, with_object;
    bool any_unsure;

    /* Of the table being filled. */
    struct mp_table *table;
    unsigned columns;
    enum mp_by by; /* MP_BY_COUNT for none */
};

const char *mp_only_object(const struct mp_profile *profile)
{
    const char *object = "";
    MP_EACH (function, profile->functions) {
        if (!mp_stats_calls(&(*function)->stats) || !*(*function)->object)
            continue;
        if (*object && strcmp(object, (*function)->object) != 0)
            return NULL;
        object = (*function)->object;
    }
    return object;
}

static void add_columns(struct sheet *sheet)
{
    struct mp_table *table = sheet->table;
    char title[32] = "function";
    if (sheet->by < MP_BY_COUNT)
        snprintf(title, sizeof title, "function, by %s", mp_by_name(sheet->by));
    mp_table_column(table, title,
                    MP_LEFT | MP_SHRINKS |
                        (sheet->by == MP_BY_CALLER || sheet->by == MP_BY_ORIGIN ? MP_SPILLS : 0));
    if (sheet->columns & TOTALS) {
        mp_table_column(table, "calls", MP_RIGHT);
        if (sheet->by == MP_BY_TIME)
            mp_table_column(table, "calls/s", MP_RIGHT);
        mp_table_column(table, "total", MP_RIGHT);
        if (sheet->with_net)
            mp_table_column(table, "net", MP_RIGHT);
        if (sheet->with_self)
            mp_table_column(table, "self", MP_OPTIONAL);
    }
    for (size_t i = 0; sheet->columns & PERCENTILES && i < MP_COUNT(percentiles); i++)
        mp_table_column(table, percentiles[i].title, MP_RIGHT);
    if (sheet->columns & SHAPE)
        mp_table_column(table, mp_axis_labels(sheet->axis).text, MP_LEFT);
    if (sheet->columns & PERCENTILES && sheet->with_object)
        mp_table_column(table, "object", MP_LEFT | MP_SHRINKS);
}

static void add_time(struct mp_table *table, double ns, bool estimated)
{
    mp_table_cell(table, "%s%s", estimated && !isnan(ns) ? "~" : "", mp_show_ns(ns).text);
}

static void add_net(struct sheet *sheet, const struct mp_stats *stats, enum mp_measure measure)
{
    struct mp_net net = mp_stats_net(stats, measure);
    sheet->any_unsure |= mp_net_is_unsure(net);
    bool estimated = measure == MP_SELF ? stats->self_estimated : stats->estimated;
    mp_table_cell(sheet->table, "%s%s", mp_net_mark(net, estimated), mp_show_ns(net.ns).text);
}

static void add_numbers(struct sheet *sheet, const struct mp_stats *stats, double rate)
{
    struct mp_table *table = sheet->table;
    if (sheet->columns & TOTALS) {
        mp_table_cell(table, "%s%s", stats->shared_calls > 0 ? "~" : "",
                      mp_show_count(mp_stats_calls(stats)).text);
        if (sheet->by == MP_BY_TIME)
            mp_table_cell(table, "%s", mp_show_amount(rate).text);
        add_time(table, mp_stats_total_ns(stats), stats->estimated);
        if (sheet->with_net)
            add_net(sheet, stats, MP_TOTAL);
        if (sheet->with_self)
            add_net(sheet, stats, MP_SELF);
    }
    for (size_t i = 0; sheet->columns & PERCENTILES && i < MP_COUNT(percentiles); i++) {
        double ns = mp_stats_measure(stats, percentiles[i].measure);
        add_time(table, ns,
                 percentiles[i].measure == MP_MAXIMUM &&
                     mp_max_is_of_sample(sheet->rates, stats->estimated, ns));
    }
    if (sheet->columns & SHAPE) {
        struct mp_distribution time = mp_stats_durations(stats);
        mp_table_cell(table, "%s",
                      mp_stats_has_only_stalls(stats) ? "" : mp_sparkline(sheet->axis, &time).text);
        mp_table_style(table, MP_CYAN);
        mp_distribution_free(&time);
    }
}

static void add_groups(struct sheet *sheet, const struct mp_breakdown *breakdown)
{
    size_t count = breakdown->groups.count, most = sheet->options->most_rows;
    size_t shown = most && !mp_by_kinds[sheet->by].has_own_order && count > most + 1 ? most : count;
    for (size_t i = 0; i < shown; i++) {
        const struct mp_by_row *group = breakdown->groups.items[i];
        uint64_t gap = i && sheet->by == MP_BY_TIME
                           ? group->number - breakdown->groups.items[i - 1]->number - 1
                           : 0;
        if (gap)
            mp_table_line(sheet->table, MP_DIM, "  (no timed call ended for %s)",
                          mp_show_ns((double)gap * sheet->profile->slot_ns).text);
        mp_table_row(sheet->table, MP_PLAIN);
        mp_table_cell(sheet->table, "  %s", group->key);
        add_numbers(sheet, &group->stats,
                    sheet->by == MP_BY_TIME ? mp_slot_rate(sheet->profile, group) : NAN);
    }
    if (shown == count)
        return;
    struct mp_by_row rest = {0};
    for (size_t i = shown; i < count; i++)
        mp_by_row_add(&rest, breakdown->groups.items[i]);
    mp_table_row(sheet->table, MP_DIM);
    mp_table_cell(sheet->table, "  (%s more)", mp_show_count(count - shown).text);
    add_numbers(sheet, &rest.stats, NAN);
    mp_stats_free(&rest.stats);
}

static void print_table(FILE *out, struct sheet *sheet, unsigned columns)
{
    const struct mp_profile *profile = sheet->profile;
    sheet->table = mp_table_new();
    sheet->columns = columns;
    add_columns(sheet);
    bool idle = false;
    MP_EACH (each, profile->functions) {
        const struct mp_measured *function = *each;
        if (!mp_stats_calls(&function->stats))
            continue;
        if (!idle && (idle = mp_role_is_idle(function->role)))
            mp_table_line(sheet->table, MP_DIM, "idle, waiting for something to do:");
        mp_table_row(sheet->table, sheet->by < MP_BY_COUNT ? MP_BOLD : MP_PLAIN);
        mp_table_cell(sheet->table, "%s", function->readable);
        double span_ns = profile->options.windowed
                             ? profile->covered_to_ns - profile->covered_from_ns
                             : function->measured_ns;
        add_numbers(sheet, &function->stats,
                    (double)mp_stats_calls(&function->stats) * 1e9 / span_ns);
        if (columns & PERCENTILES && sheet->with_object)
            mp_table_cell(sheet->table, "%s", function->object);
        if (sheet->by < MP_BY_COUNT)
            add_groups(sheet, &function->by[sheet->by]);
    }
    mp_table_print(sheet->table, out);
}

static void print_tables(FILE *out, struct sheet *sheet, enum mp_by by)
{
    size_t width = mp_terminal_width(out);
    sheet->by = by;
    if (!width || width >= ONE_TABLE_WIDTH) {
        print_table(out, sheet, TOTALS | PERCENTILES | SHAPE);
        return;
    }
    print_table(out, sheet, TOTALS | SHAPE);
    fputc('\n', out);
    print_table(out, sheet, PERCENTILES);
}

/* Returns whether it has marked a figure as unsure. */
static bool print_functions(FILE *out, const struct mp_profile *profile,
                            const struct mp_report_options *options)
{
    struct sheet sheet = {.profile = profile,
                          .options = options,
                          .rates = mp_profile_rates(profile),
                          .with_object = !mp_only_object(profile)};
    double min_ns = INFINITY, max_ns = 0;
    bool any = false;
    MP_EACH (function, profile->functions) {
        const struct mp_stats *stats = &(*function)->stats;
        any |= mp_stats_calls(stats) > 0;
        min_ns = fmin(min_ns, mp_percentile(&stats->time, 0));
        max_ns = fmax(max_ns, mp_percentile(&stats->time, 100));
        double total_ns = mp_stats_total_ns(stats);
        sheet.with_net |= mp_stats_net(stats, MP_TOTAL).ns < MP_NEARLY_ALL * total_ns;
        sheet.with_self |= mp_stats_self_ns(stats) < MP_NEARLY_ALL * total_ns;
    }
    if (!any) {
        fputs("No calls to show.\n", out);
        return false;
    }
    /* The histogram makes room for the net times, or the names would have to. */
    size_t width = mp_terminal_width(out);
    bool is_tight = sheet.with_net && width && width < ONE_TABLE_WIDTH + 2 * TIME_COLUMN_WIDTH;
    sheet.axis = mp_axis_covering(fmin(min_ns, max_ns), max_ns,
                                  HISTOGRAM_CELLS - (is_tight ? TIME_COLUMN_WIDTH : 0));
    size_t tables = 0;
    for (enum mp_by by = 0; by < MP_BY_COUNT; by++) {
        if (!profile->options.by[by])
            continue;
        if (tables++)
            fputc('\n', out);
        print_tables(out, &sheet, by);
    }
    if (!tables)
        print_tables(out, &sheet, MP_BY_COUNT);
    return sheet.any_unsure;
}

static const char *histogram_remark(const struct mp_stats *stats)
{
    return mp_stats_has_only_stalls(stats) ? " (only its stalls)" : "";
}

static void print_durations(FILE *out, const struct mp_stats *stats)
{
    struct mp_distribution time = mp_stats_durations(stats);
    mp_print_histogram(out, &time);
    mp_distribution_free(&time);
}

static void print_histograms(FILE *out, const struct mp_profile *profile,
                             const struct mp_report_options *options)
{
    MP_EACH (each, profile->functions) {
        const struct mp_measured *function = *each;
        if (!function->stats.time.count)
            continue;
        char *label = mp_function_label(function);
        mp_print_heading(out, "%s%s", label, histogram_remark(&function->stats));
        print_durations(out, &function->stats);
        for (enum mp_by by = 0; by < MP_BY_COUNT; by++) {
            const struct mp_breakdown *breakdown = &function->by[by];
            for (size_t i = 0; i < breakdown->groups.count; i++) {
                const struct mp_by_row *group = breakdown->groups.items[i];
                if (!group->stats.time.bins.count ||
                    (options->most_rows && i >= options->most_rows &&
                     !mp_by_kinds[by].has_own_order))
                    continue;
                mp_print_heading(out, "%s, %s %s%s", label, mp_by_name(by), group->key,
                                 histogram_remark(&group->stats));
                print_durations(out, &group->stats);
            }
        }
        free(label);
    }
}

void mp_report_text(FILE *out, const struct mp_profile *profile,
                    const struct mp_report_options *options)
{
    mp_processes_text(out, profile);
    bool any_unsure = print_functions(out, profile, options);
    if (options->histogram)
        print_histograms(out, profile, options);
    mp_events_text(out, profile);
    mp_ranks_text(out, profile);
    mp_remarks_text(out, profile, any_unsure);
}
