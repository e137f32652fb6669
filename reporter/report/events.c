/* The counters that MONITORPROF_EVENTS read around each call. */
#include "report/parts.h"

#include "common/units.h"
#include "model/namesakes.h"
#include "model/ratios.h"
#include "render/table.h"

static void add_event_row(struct mp_table *table, const char *function, bool estimated,
                          const struct mp_event_stats *event)
{
    mp_table_row(table, MP_PLAIN);
    mp_table_cell(table, "%s", function);
    mp_table_cell(table, "%s", event->name);
    mp_table_cell(table, "%s%s", estimated || event->missed ? "~" : "",
                  mp_show_amount(mp_event_total(event)).text);
    mp_table_cell(table, "%s", mp_show_amount(mp_mean(&event->values)).text);
    mp_table_cell(table, "%s", mp_show_amount(mp_percentile(&event->values, 50)).text);
    mp_table_cell(table, "%s", mp_show_amount(mp_percentile(&event->values, 100)).text);
    mp_table_cell(table, "%s", mp_show_percent(mp_probe_share(event)).text);
    mp_table_cell(table, "%s", mp_show_amount(mp_less_probe(event, mp_mean(&event->values))).text);
    if (event->missed)
        mp_table_line(table, MP_YELLOW, "  the counter was not running during %s of these calls",
                      mp_show_count(event->missed).text);
}

void mp_events_text(FILE *out, const struct mp_profile *profile)
{
    static const char *const titles[] = {"total", "mean",          "p50",
                                         "max",   "probe's share", "net mean"};
    struct mp_table *table = NULL;
    MP_EACH (function, profile->functions) {
        const struct mp_stats *stats = &(*function)->stats;
        if (!table && stats->events.count) {
            table = mp_table_new();
            mp_table_column(table, "function", MP_LEFT | MP_SHRINKS);
            mp_table_column(table, "event", MP_LEFT | MP_SHRINKS);
            for (size_t i = 0; i < sizeof titles / sizeof *titles; i++)
                mp_table_column(table, titles[i], MP_RIGHT);
        }
        char *label = stats->events.count ? mp_function_label(*function) : NULL;
        MP_EACH (event, stats->events)
            add_event_row(table, event == stats->events.items ? label : "", stats->estimated,
                          event);
        free(label);
        struct mp_ratio ratios[MP_MOST_RATIOS];
        for (size_t i = 0, count = mp_find_ratios(stats, ratios); i < count; i++) {
            mp_table_row(table, MP_CYAN);
            mp_table_cell(table, "%s", "");
            mp_table_cell(table, "%s", ratios[i].name);
            mp_table_cell(table, "%s", "");
            mp_table_cell(table, "%.3g", ratios[i].value);
        }
    }
    if (!table)
        return;
    mp_print_heading(out, "Counters per call (net means and ratios leave out the probe's share)");
    mp_table_print(table, out);
}

void mp_events_json(json_object *object, const struct mp_stats *stats)
{
    if (!stats->events.count)
        return;
    json_object *events = mp_json_object(object, "events");
    MP_EACH (event, stats->events) {
        json_object *entry = mp_json_object(events, event->name);
        mp_json_number(entry, "total", mp_event_total(event));
        mp_json_number(entry, "mean", mp_mean(&event->values));
        mp_json_number(entry, "p50", mp_percentile(&event->values, 50));
        mp_json_number(entry, "p99", mp_percentile(&event->values, 99));
        mp_json_number(entry, "max", mp_percentile(&event->values, 100));
        mp_json_number(entry, "probe_share", mp_probe_share(event));
        mp_json_number(entry, "net_mean", mp_less_probe(event, mp_mean(&event->values)));
        mp_json_number(entry, "net_min", mp_less_probe(event, mp_percentile(&event->values, 0)));
        mp_json_count(entry, "missed", event->missed);
        if (!event->values.count)
            mp_json_string(entry, "reason", "the counter ran throughout none of the calls");
    }
    struct mp_ratio ratios[MP_MOST_RATIOS];
    size_t count = mp_find_ratios(stats, ratios);
    json_object *entries = count ? mp_json_object(object, "ratios") : NULL;
    for (size_t i = 0; i < count; i++)
        mp_json_number(entries, ratios[i].name, ratios[i].value);
}
