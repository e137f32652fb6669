#include "render/histogram.h"

#include "base/compiler.h"
#include "common/units.h"
#include "render/table.h"

#include <math.h>

enum { LAST_DECADE = 14, FINEST = 8, HISTOGRAM_LINES = 24, BAR_COLUMNS = 36 };

static int decade_of(double ns)
{
    return ns >= 1 ? (int)fmin(log10(ns), LAST_DECADE) : 0;
}

struct mp_axis mp_axis_covering(double min_ns, double max_ns, int most_cells)
{
    int first = decade_of(min_ns), decades = MP_MAX(decade_of(max_ns) - first + 1, 1);
    int per_decade = MP_MIN(most_cells, MP_AXIS_MOST_CELLS) / decades;
    per_decade = MP_MAX(MP_MIN(per_decade, FINEST), 1);
    return (struct mp_axis){first, per_decade, decades * per_decade};
}

struct mp_strip mp_axis_labels(struct mp_axis axis)
{
    static const char *const labels[LAST_DECADE + 1] = {"1ns",   "10ns", "100ns", "1us",   "10us",
                                                        "100us", "1ms",  "10ms",  "100ms", "1s",
                                                        "10s",   "100s", "1ks",   "10ks",  "100ks"};
    struct mp_strip strip = {""};
    memset(strip.text, ' ', axis.cells);
    int step = axis.cells_per_decade;
    while (step < (int)sizeof "100ns")
        step += axis.cells_per_decade;
    for (int cell = 0; cell < axis.cells; cell += step) {
        const char *label = labels[axis.first_decade + cell / axis.cells_per_decade];
        for (int i = 0; label[i] && cell + (int)strlen(label) <= axis.cells; i++)
            strip.text[cell + i] = label[i];
    }
    return strip;
}

static int cell_of(struct mp_axis axis, double ns)
{
    double cell = (log10(fmax(ns, 1)) - axis.first_decade) * axis.cells_per_decade;
    return (int)fmax(fmin(cell, axis.cells - 1), 0);
}

void mp_axis_fill(struct mp_axis axis, const struct mp_distribution *time, double *cells)
{
    memset(cells, 0, axis.cells * sizeof *cells);
    MP_EACH (bin, time->bins)
        cells[cell_of(axis, bin->value)] += bin->weight;
}

static double highest(const double *cells, int count)
{
    double peak = 0;
    for (int i = 0; i < count; i++)
        peak = fmax(peak, cells[i]);
    return peak;
}

/* For a share above 0, up to 1. */
static const char *block_for(double share)
{
    static const char *const blocks[] = {"\u2581", "\u2582", "\u2583", "\u2584",
                                         "\u2585", "\u2586", "\u2587", "\u2588"};
    return blocks[(int)ceil(share * 8) - 1];
}

struct mp_strip mp_levels(const double *values, int count, double top)
{
    struct mp_strip strip = {""};
    char *to = strip.text;
    for (int i = 0; i < count; i++)
        to = stpcpy(to, values[i] > 0 ? block_for(values[i] / top) : " ");
    return strip;
}

struct mp_strip mp_sparkline(struct mp_axis axis, const struct mp_distribution *time)
{
    double cells[MP_AXIS_MOST_CELLS];
    mp_axis_fill(axis, time, cells);
    double peak = highest(cells, axis.cells);
    struct mp_strip strip = {""};
    char *to = strip.text;
    for (int i = 0; i < axis.cells; i++) {
        /* The tail, under 1% of the peak, is dotted: present, but plainly not the bulk. */
        if (cells[i] < peak / 100 || cells[i] == 0)
            to = stpcpy(to, cells[i] == 0 ? " " : ".");
        else
            to = stpcpy(to, block_for(cells[i] / peak));
    }
    return strip;
}

struct mp_strip mp_bar(double share, int columns)
{
    static const char *const parts[] = {"",       "\u258f", "\u258e", "\u258d",
                                        "\u258c", "\u258b", "\u258a", "\u2589"};
    struct mp_strip strip = {""};
    char *to = strip.text;
    int eighths =
        share > 0 ? (int)ceil(fmin(share, 1) * MP_MIN(columns, MP_AXIS_MOST_CELLS) * 8) : 0;
    for (; eighths >= 8; eighths -= 8)
        to = stpcpy(to, "\u2588");
    stpcpy(to, parts[eighths]);
    return strip;
}

/* Lines start at round values, since people read them: 10, 15, 20, 30, 50, 70, 100. */
struct ladder {
    int count;
    double steps[10];
};

static double rung(const struct ladder *ladder, int number)
{
    int decade = number / ladder->count;
    return ladder->steps[number % ladder->count] * pow(10, decade);
}

static int rung_under(const struct ladder *ladder, double ns)
{
    int number = decade_of(ns) * ladder->count;
    while (number < (LAST_DECADE + 1) * ladder->count && rung(ladder, number + 1) <= ns)
        number++;
    return number;
}

static const struct ladder *ladder_for(const struct mp_distribution *time)
{
    static const struct ladder ladders[] = {
        {10, {1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8}}, {6, {1, 1.5, 2, 3, 5, 7}}, {3, {1, 2, 5}}};
    const struct ladder *ladder = ladders;
    while (ladder < &ladders[MP_COUNT(ladders) - 1] &&
           rung_under(ladder, time->max) - rung_under(ladder, time->min) >= HISTOGRAM_LINES)
        ladder++;
    return ladder;
}

static void add_marks(struct mp_table *table, const struct mp_distribution *time,
                      const struct ladder *ladder, int line)
{
    static const double percents[] = {50, 90, 99, 99.9};
    char marks[32] = "", *to = marks;
    for (size_t i = 0; i < MP_COUNT(percents); i++)
        if (rung_under(ladder, mp_percentile(time, percents[i])) == line)
            to += sprintf(to, "p%g ", percents[i]);
    mp_table_cell(table, "%s", marks);
}

void mp_print_histogram(FILE *out, const struct mp_distribution *time)
{
    if (!time->count)
        return;
    const struct ladder *ladder = ladder_for(time);
    int first = rung_under(ladder, time->min), lines = rung_under(ladder, time->max) - first + 1;
    double *calls = mp_allocate(lines, sizeof *calls);
    MP_EACH (bin, time->bins)
        calls[MP_MAX(MP_MIN(rung_under(ladder, bin->value) - first, lines - 1), 0)] += bin->weight;

    struct mp_table *table = mp_table_new();
    mp_table_column(table, "     from", MP_RIGHT);
    mp_table_column(table, "calls", MP_RIGHT);
    mp_table_column(table, "share", MP_RIGHT);
    mp_table_column(table, "", MP_LEFT | MP_SHRINKS);
    mp_table_column(table, "", MP_LEFT);
    double peak = highest(calls, lines);
    for (int i = 0; i < lines; i++) {
        mp_table_row(table, calls[i] > 0 ? MP_PLAIN : MP_DIM);
        mp_table_cell(table, "%s", mp_show_ns(first + i ? rung(ladder, first + i) : 0).text);
        mp_table_cell(table, "%s", mp_show_count(mp_round_count(calls[i])).text);
        mp_table_cell(table, "%s",
                      calls[i] > 0 ? mp_show_percent(calls[i] / time->weight).text : "");
        mp_table_cell(table, "%s", mp_bar(calls[i] / peak, BAR_COLUMNS).text);
        mp_table_style(table, MP_CYAN);
        add_marks(table, time, ladder, first + i);
    }
    mp_table_print(table, out);
    free(calls);
}
