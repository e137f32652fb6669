#include "base/compiler.h"
#include "common/text.h"
#include "common/units.h"
#include "diff/barriers.h"
#include "diff/diff.h"
#include "diff/heap.h"
#include "diff/inversions.h"
#include "diff/locks.h"
#include "render/histogram.h"

#include <math.h>

enum { HISTOGRAM_LINES = 14, BAR_COLUMNS = 20 };

void mp_add_change_cell(struct mp_prose prose, struct mp_table *table,
                        const struct mp_figure *figure)
{
    const char *mark = prose.markdown ? "" : figure->real ? "*" : " ";
    mp_table_cell(table, "%s%s", mp_show_change(figure->change.relative).text, mark);
    if (figure->real)
        mp_table_style(table, figure->change.relative > 0 ? MP_RED : MP_GREEN);
}

size_t mp_print_figures_table(struct mp_prose prose, const struct mp_diff *diff,
                              struct mp_figures_table figures, size_t most)
{
    if (!figures.count)
        return 0;
    mp_prose_heading(prose, figures.heading);
    struct mp_table *table = mp_table_new();
    mp_table_column(table, figures.title, MP_LEFT | MP_SHRINKS | MP_SPILLS);
    mp_table_column(table, "figure", MP_LEFT);
    mp_table_column(table, "before", MP_RIGHT);
    mp_table_column(table, "after", MP_RIGHT);
    mp_table_column(table, "change", MP_RIGHT);
    if (mp_diff_knows_noise(diff)) {
        mp_table_column(table, "noise", MP_OPTIONAL);
        mp_table_column(table, "verdict", MP_LEFT);
    }
    size_t shown = most ? MP_MIN(most, figures.count) : figures.count;
    for (size_t i = 0; i < shown; i++)
        figures.add(prose, table, diff, i);
    if (shown < figures.count)
        mp_table_line(table, MP_DIM, "and %zu more", figures.count - shown);
    mp_prose_table(prose, table);
    return shown;
}

void mp_add_figure_line(struct mp_prose prose, struct mp_table *table, struct mp_figure_line line)
{
    mp_table_row(table, MP_PLAIN);
    mp_table_cell(table, "%s", line.name);
    mp_table_cell(table, "%s", line.title);
    mp_table_cell(table, "%s%s", line.marks.before, line.before.text);
    mp_table_cell(table, "%s%s", line.marks.after, line.after.text);
    mp_add_change_cell(prose, table, line.figure);
    mp_table_cell(table, "%s", mp_show_percent(line.figure->change.spread).text);
    mp_table_cell(table, "%s", line.verdict);
}

static bool is_shown(const struct mp_diff_row *row, enum mp_measure measure)
{
    return row->figures[measure].real ||
           (measure != MP_SELF && measure != MP_NET_SELF && measure != MP_MINIMUM);
}

static bool has_unsure_figures(const mp_diff_rows *rows)
{
    MP_EACH (row, *rows) {
        for (enum mp_measure measure = 0; measure < MP_MEASURE_COUNT; measure++)
            if (is_shown(row, measure) &&
                (*row->marks[measure].before == '?' || *row->marks[measure].after == '?'))
                return true;
        if (has_unsure_figures(&row->parts))
            return true;
    }
    return false;
}

static void add_value(struct mp_table *table, const char *mark, enum mp_measure measure,
                      double value)
{
    mp_table_cell(table, "%s%s", mark, mp_show_measure(measure, value).text);
}

static void print_overview(struct mp_prose prose, const struct mp_diff *diff, const char *title,
                           const mp_diff_rows *rows, size_t most)
{
    bool has_net = !isnan(diff->before->probe_ns + diff->after->probe_ns);
    const enum mp_measure shown[] = {MP_CALLS, has_net ? MP_NET_TOTAL : MP_TOTAL, MP_P50, MP_P99};
    struct mp_table *table = mp_table_new();
    mp_table_column(table, title, MP_LEFT | MP_SHRINKS);
    for (size_t i = 0; i < MP_COUNT(shown); i++) {
        mp_table_column(table, mp_measure_name(shown[i]), MP_OPTIONAL);
        mp_table_column(table, "change", MP_RIGHT);
    }
    if (mp_diff_knows_noise(diff))
        mp_table_column(table, "verdict", MP_LEFT);
    size_t count = most ? MP_MIN(most, rows->count) : rows->count;
    for (const struct mp_diff_row *row = rows->items; row && row < rows->items + count; row++) {
        mp_table_row(table, MP_PLAIN);
        mp_table_cell(table, "%s", row->series->readable);
        for (size_t i = 0; i < MP_COUNT(shown); i++) {
            const struct mp_figure *figure = &row->figures[shown[i]];
            add_value(table, row->marks[shown[i]].after, shown[i], figure->change.after);
            mp_add_change_cell(prose, table, figure);
        }
        mp_table_cell(table, "%s", mp_diff_verdict(row));
    }
    if (count < rows->count)
        mp_table_line(table, MP_DIM, "and %zu more", rows->count - count);
    fputc('\n', prose.out);
    mp_prose_table(prose, table);
}

static void print_figures(struct mp_prose prose, const struct mp_diff *diff,
                          const struct mp_diff_row *row)
{
    struct mp_table *table = mp_table_new();
    mp_table_column(table, "figure", MP_LEFT);
    mp_table_column(table, "before", MP_RIGHT);
    mp_table_column(table, "after", MP_RIGHT);
    mp_table_column(table, "change", MP_RIGHT);
    if (mp_diff_knows_noise(diff))
        mp_table_column(table, "noise", MP_RIGHT);
    static const enum mp_measure order[MP_MEASURE_COUNT] = {
        MP_CALLS, MP_TOTAL, MP_NET_TOTAL, MP_SELF, MP_NET_SELF, MP_MINIMUM,
        MP_MEAN,  MP_P50,   MP_P90,       MP_P99,  MP_P999,     MP_MAXIMUM};
    for (size_t i = 0; i < MP_COUNT(order); i++) {
        enum mp_measure measure = order[i];
        const struct mp_figure *figure = &row->figures[measure];
        if (!is_shown(row, measure))
            continue;
        mp_table_row(table, MP_PLAIN);
        mp_table_cell(table, "%s", mp_measure_name(measure));
        add_value(table, row->marks[measure].before, measure, figure->change.before);
        add_value(table, row->marks[measure].after, measure, figure->change.after);
        mp_add_change_cell(prose, table, figure);
        mp_table_cell(table, "%s", mp_show_percent(figure->change.spread).text);
    }
    mp_prose_table(prose, table);
}

/* Shares of each side's calls, since the sides may differ in runs and in calls. */
static void print_histograms(struct mp_prose prose, const struct mp_diff_row *row)
{
    const struct mp_series *sides[] = {row->before, row->after};
    double least = INFINITY, most = 0, peak = 0, cells[2][MP_AXIS_MOST_CELLS] = {{0}};
    for (int side = 0; side < 2; side++) {
        if (sides[side] && sides[side]->pooled.time.count) {
            least = fmin(least, sides[side]->pooled.time.min);
            most = fmax(most, mp_percentile(&sides[side]->pooled.time, 99.9));
        } else {
            sides[side] = NULL;
        }
    }
    if (!sides[0] && !sides[1])
        return;
    /* Finer than the axis of whole decades, which would hide a change of a quarter. */
    least = fmax(least, 1);
    double step = fmax(pow(most / least, 1.0 / HISTOGRAM_LINES), 1.02);
    int last = 0;
    for (int side = 0; side < 2; side++) {
        if (!sides[side])
            continue;
        struct mp_distribution time = mp_stats_durations(&sides[side]->pooled);
        MP_EACH (bin, time.bins) {
            int cell = (int)fmin(log(fmax(bin->value / least, 1)) / log(step), HISTOGRAM_LINES - 1);
            cells[side][cell] += bin->weight / time.weight;
            peak = fmax(peak, cells[side][cell]);
            last = MP_MAX(last, cell);
        }
        mp_distribution_free(&time);
    }
    fprintf(prose.out, "\n%s%9s  %7s %-*s  %7s\n", prose.markdown ? "```\n" : "", "from", "before",
            BAR_COLUMNS, "", "after");
    for (int cell = 0; cell <= last; cell++) {
        fprintf(prose.out, "%9s", mp_show_ns(least * pow(step, cell)).text);
        int padding = 0;
        for (int side = 0; side < 2; side++) {
            if (cells[side][cell] == 0) {
                padding += BAR_COLUMNS + 10;
                continue;
            }
            struct mp_strip bar = mp_bar(cells[side][cell] / peak, BAR_COLUMNS);
            fprintf(prose.out, "%*s  %7s %s", padding, "", mp_show_percent(cells[side][cell]).text,
                    bar.text);
            padding = BAR_COLUMNS - (int)mp_text_width(bar.text);
        }
        fputc('\n', prose.out);
    }
    fputs(prose.markdown ? "```\n" : "", prose.out);
}

static void print_checks(struct mp_prose prose, const struct mp_diff *diff)
{
    if (!diff->checks.count)
        return;
    mp_prose_heading(prose, "Rules");
    size_t held = 0;
    MP_EACH (check, diff->checks) {
        if (check->outcome == MP_HELD)
            held++;
        else
            mp_prose_sentence(prose, "%s %s: %s.",
                              check->outcome == MP_BROKEN ? "BROKEN" : "UNDECIDED", check->rule,
                              check->text);
    }
    mp_prose_sentence(prose, "Checks that held: %zu of %zu.", held, diff->checks.count);
}

static void print_side(struct mp_prose prose, const char *title, const struct mp_runs *runs)
{
    if (runs->count == 1)
        mp_prose_sentence(prose, "%s: %s, 1 run", title, runs->path);
    else
        mp_prose_sentence(prose, "%s: %s, the median of %zu runs", title, runs->path, runs->count);
}

void mp_diff_print(struct mp_prose prose, const struct mp_diff *diff, size_t most)
{
    print_side(prose, "Before", diff->before);
    print_side(prose, "After", diff->after);
    char *summary = mp_diff_summary(diff);
    mp_prose_sentence(prose, "%s", summary);
    free(summary);
    MP_EACH (note, diff->notes)
        mp_prose_sentence(prose, "%s", *note);
    if (mp_diff_knows_noise(diff))
        mp_prose_sentence(prose, "Real changes are %s.", prose.markdown ? "bold" : "marked *");
    if (has_unsure_figures(&diff->rows))
        mp_prose_sentence(prose, "net is the total without the probes. " MP_UNSURE_LEGEND);
    if (diff->rows.count)
        print_overview(prose, diff, "function", &diff->rows, 0);
    mp_diff_locks_print(prose, diff, most);
    mp_diff_barriers_print(prose, diff, most);
    mp_diff_heap_print(prose, diff, most);

    size_t count = most ? MP_MIN(most, diff->rows.count) : diff->rows.count;
    for (size_t i = 0; i < count; i++) {
        const struct mp_diff_row *row = &diff->rows.items[i];
        mp_prose_heading(prose, row->series->readable);
        print_figures(prose, diff, row);
        print_histograms(prose, row);
        if (row->parts.count)
            print_overview(prose, diff, row->parts.items->series->size_class ? "size" : "caller",
                           &row->parts, 2 * most);
    }
    if (count < diff->rows.count) {
        fputc('\n', prose.out);
        mp_prose_sentence(prose, "--limit 0 shows the other %zu in detail.",
                          diff->rows.count - count);
    }
    mp_diff_inversions_print(prose, diff);
    print_checks(prose, diff);
}
