/*
 * The layout of `perf stat -x`: [time,][cpu,]value,unit,event,[spread,]run time,share,metric,name
 */
#include "stat/stat.h"

#include "render/csv.h"

#include <math.h>

static void print_text(const struct mp_stat *stat, const char *text)
{
    mp_csv_text(&(struct mp_csv){.out = stat->out}, text);
}

static void print_event(const struct mp_stat *stat, const struct mp_tally_row *row,
                        const struct mp_tally_cell *cell)
{
    const char *gap = stat->separator;
    bool clock = !strcmp(row->unit, "ns");
    if (cell->failure == -ENODATA || cell->failure == -ENXIO)
        fputs("<not counted>", stat->out);
    else if (cell->failure)
        fputs("<not supported>", stat->out);
    else
        fprintf(stat->out, "%.*f", *row->unit ? 2 : 0, clock ? 1e-6 * cell->mean : cell->mean);
    fprintf(stat->out, "%s%s%s", gap, clock ? "msec" : row->unit, gap);
    char *name = mp_sprintf("%s%s", row->name, cell->flags & MP_COUNT_USER_ONLY ? ":u" : "");
    print_text(stat, name);
    free(name);
    unsigned runs = cell->runs ?: 1;
    /* perf gives the standard error of the mean here. */
    if (stat->repeats > 1)
        fprintf(stat->out, "%s%.2f%%", gap,
                cell->mean ? 100 * mp_cell_stddev(cell) / sqrt(runs) / cell->mean : 0);
    fprintf(stat->out, "%s%.0f%s%.2f%s", gap, cell->running_ns / runs, gap,
            100 * mp_cell_running_share(cell), gap);
}

/* The last two fields. An event that has no value gives its reason there. */
static void print_metric(const struct mp_stat *stat, const struct mp_tally_row *metric,
                         const struct mp_tally_cell *cell, int column)
{
    if (metric && !metric->cells[column].failure)
        fprintf(stat->out, "%.6g", metric->cells[column].mean);
    fputs(stat->separator, stat->out);
    if (metric || cell->failure)
        print_text(stat, metric ? metric->name : cell->reason);
    fputc('\n', stat->out);
}

static const struct mp_tally_row *ratio_beside(const struct mp_tally *tally,
                                               const struct mp_tally_row *event)
{
    MP_EACH (row, tally->rows)
        if (row->beside == event - tally->rows.items && mp_row_is_shown(row))
            return row;
    return NULL;
}

static void print_tally(const struct mp_stat *stat, const struct mp_tally *tally, double seconds)
{
    int first = stat->by_cpu && tally->cpu_count, last = first ? tally->cpu_count : 0;
    MP_EACH (row, tally->rows)
        for (int column = first; column <= last && row->beside < 0; column++) {
            if (!isnan(seconds))
                fprintf(stat->out, "%16.9f%s", seconds, stat->separator);
            if (column)
                fprintf(stat->out, "CPU%d%s", tally->cpus[column - 1], stat->separator);
            if (row->counter)
                print_event(stat, row, &row->cells[column]);
            for (int i = 0; !row->counter && i < 5 + (stat->repeats > 1); i++)
                fputs(stat->separator, stat->out);
            print_metric(stat, row->counter ? ratio_beside(tally, row) : row, &row->cells[column],
                         column);
        }
}

void mp_stat_csv_interval(struct mp_stat *stat, double seconds)
{
    MP_EACH (block, stat->blocks)
        print_tally(stat, &block->interval, seconds);
}

void mp_stat_csv(struct mp_stat *stat)
{
    /* Totals would have a field less than the intervals before them. */
    MP_EACH (block, stat->blocks)
        if (!stat->interval_ns)
            print_tally(stat, &block->total, NAN);
}
