/* A row for each function, or for each row of its breakdowns, or for each bin of those. */
#include "report/report.h"

#include "model/ratios.h"
#include "render/csv.h"

#include <math.h>

struct sheet {
    struct mp_csv csv;
    bool has_by, histogram;
    MP_VECTOR(const char *) events;
};

struct row {
    const struct mp_measured *function;
    const char *by, *key;
    const struct mp_stats *stats;
};

static void list_events(struct sheet *sheet, const struct mp_profile *profile)
{
    MP_EACH (function, profile->functions)
        MP_EACH (event, (*function)->stats.events) {
            bool known = false;
            MP_EACH (name, sheet->events)
                known |= !strcmp(*name, event->name);
            if (!known)
                *MP_PUSH(sheet->events) = event->name;
        }
}

static void write_titles(struct mp_csv *csv, const char *prefix, const char *titles)
{
    while (*titles) {
        int length = (int)strcspn(titles, " ");
        char *title = mp_sprintf("%s%.*s", prefix, length, titles);
        mp_csv_text(csv, title);
        free(title);
        titles += length + (titles[length] == ' ');
    }
}

static void write_header(struct sheet *sheet)
{
    struct mp_csv *csv = &sheet->csv;
    write_titles(csv, "", "name readable object binding");
    if (sheet->has_by)
        write_titles(csv, "", "by key");
    if (sheet->histogram) {
        write_titles(csv, "", "duration_ns calls");
    } else {
        write_titles(csv, "", "calls timed");
        for (enum mp_measure measure = MP_TOTAL; measure <= MP_MAXIMUM; measure++)
            mp_csv_text(csv, mp_measure_field(measure));
        mp_csv_text(csv, "estimated");
        MP_EACH (name, sheet->events)
            write_titles(csv, *name, "_total _p50 _max");
        write_titles(csv, "net_", "total_ns self_ns total_uncertainty_ns self_uncertainty_ns");
    }
    mp_csv_end_row(csv);
}

static void write_names(struct sheet *sheet, struct row row)
{
    mp_csv_text(&sheet->csv, row.function->name);
    mp_csv_text(&sheet->csv, row.function->readable);
    mp_csv_text(&sheet->csv, row.function->object);
    mp_csv_text(&sheet->csv, mp_binding_name(row.function->binding));
    if (sheet->has_by) {
        mp_csv_text(&sheet->csv, row.by);
        mp_csv_text(&sheet->csv, row.key);
    }
}

static void write_row(struct sheet *sheet, struct row row)
{
    struct mp_csv *csv = &sheet->csv;
    if (sheet->histogram) {
        struct mp_distribution time = mp_stats_durations(row.stats);
        MP_EACH (bin, time.bins) {
            write_names(sheet, row);
            mp_csv_number(csv, bin->value);
            mp_csv_number(csv, bin->weight);
            mp_csv_end_row(csv);
        }
        mp_distribution_free(&time);
        return;
    }
    write_names(sheet, row);
    mp_csv_count(csv, mp_stats_calls(row.stats));
    mp_csv_count(csv, row.stats->time.count);
    for (enum mp_measure measure = MP_TOTAL; measure <= MP_MAXIMUM; measure++)
        mp_csv_number(csv, mp_stats_measure(row.stats, measure));
    mp_csv_count(csv, row.stats->estimated);
    MP_EACH (name, sheet->events) {
        const struct mp_event_stats *event = mp_stats_event(row.stats, *name);
        mp_csv_number(csv, event ? mp_event_total(event) : NAN);
        mp_csv_number(csv, event ? mp_percentile(&event->values, 50) : NAN);
        mp_csv_number(csv, event ? mp_percentile(&event->values, 100) : NAN);
    }
    struct mp_net total = mp_stats_net(row.stats, MP_TOTAL),
                  self = mp_stats_net(row.stats, MP_SELF);
    mp_csv_number(csv, total.ns);
    mp_csv_number(csv, self.ns);
    mp_csv_number(csv, total.error_ns);
    mp_csv_number(csv, self.error_ns);
    mp_csv_end_row(csv);
}

void mp_report_csv(FILE *out, const struct mp_profile *profile,
                   const struct mp_report_options *options)
{
    struct sheet sheet = {.csv.out = out, .histogram = options->histogram};
    for (enum mp_by by = 0; by < MP_BY_COUNT; by++)
        sheet.has_by |= profile->options.by[by];
    list_events(&sheet, profile);
    write_header(&sheet);
    MP_EACH (function, profile->functions) {
        if (!sheet.has_by)
            write_row(&sheet, (struct row){*function, "", "", &(*function)->stats});
        for (enum mp_by by = 0; by < MP_BY_COUNT; by++)
            MP_EACH (group, (*function)->by[by].groups)
                write_row(&sheet,
                          (struct row){*function, mp_by_name(by), (*group)->key, &(*group)->stats});
    }
    free(sheet.events.items);
}
