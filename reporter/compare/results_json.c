#include "compare/compare.h"

#include <math.h>

static void add_net_latencies(json_object *object, struct mp_series *series)
{
    for (enum mp_measure measure = MP_MINIMUM; measure <= MP_MAXIMUM; measure++) {
        char *field = mp_sprintf("net_%s", mp_measure_field(measure));
        mp_json_number(object, field, mp_sample_median(&series->net_samples[measure]));
        free(field);
    }
    mp_json_number(object, "net_uncertainty_ns", mp_stats_net(&series->pooled, MP_MEAN).error_ns);
    mp_json_number(object, "direct_calls", mp_sample_median(&series->direct_calls));
}

static void add_series(json_object *list, struct mp_series *table, const char *key)
{
    mp_series_list ordered = mp_series_in_order(table);
    MP_EACH (series, ordered) {
        json_object *object = mp_json_object(list, NULL);
        mp_json_string(object, key, (*series)->name);
        if ((*series)->object) {
            mp_json_string(object, "readable", (*series)->readable);
            mp_json_string(object, "object", (*series)->object);
        }
        for (enum mp_measure measure = 0; measure < MP_MEASURE_COUNT; measure++)
            mp_json_number(object, mp_measure_field(measure),
                           mp_sample_median(&(*series)->samples[measure]));
        add_net_latencies(object, *series);
        mp_json_bool(object, "estimated", (*series)->pooled.estimated);
        if ((*series)->parts)
            add_series(mp_json_array(object, "by_size"), (*series)->parts, "key");
    }
    free(ordered.items);
}

static void add_candidate(json_object *list, const struct mp_candidate *candidate)
{
    static const char *const fields[] = {"wall_ns", "cpu_ns", "peak_memory_bytes"};
    json_object *object = mp_json_object(list, NULL);
    mp_json_string(object, "name", candidate->label);
    mp_json_string(object, "library", candidate->library);
    json_object *settings = mp_json_array(object, "settings");
    MP_EACH (setting, candidate->settings)
        mp_json_string(settings, NULL, *setting);
    mp_json_bool(object, "in_effect", candidate->in_effect);
    for (enum mp_cost cost = 0; cost < MP_COST_COUNT; cost++)
        mp_json_number(object, fields[cost], candidate->changes[cost].change.after);
    json_object *runs = mp_json_object(object, "runs");
    json_object *changes = mp_json_object(object, "against_first");
    for (enum mp_cost cost = 0; cost < MP_COST_COUNT; cost++) {
        json_object *values = mp_json_array(runs, fields[cost]);
        MP_EACH (value, candidate->costs[cost])
            mp_json_number(values, NULL, *value);
        mp_json_figure(changes, fields[cost], &candidate->changes[cost]);
    }
    struct mp_footprint footprint = mp_footprint_of(candidate);
    mp_json_number(object, "heap_peak_bytes", round(footprint.asked_bytes));
    mp_json_number(object, "heap_peak_error_bytes", ceil(footprint.error_bytes));
    mp_json_bool(object, "heap_estimated", footprint.estimated);
    mp_json_number(object, "resident_per_asked", footprint.resident_per_asked);
    struct mp_allocator_totals totals = mp_allocator_totals(candidate);
    mp_json_number(object, "allocations", totals.allocations);
    mp_json_number(object, "frees", totals.frees);
    mp_json_number(object, "net_total_ns", totals.time.ns);
    mp_json_number(object, "net_total_uncertainty_ns", totals.time.error_ns);
    mp_json_bool(object, "estimated", totals.estimated);
    const struct mp_runs *probed = candidate->probed;
    mp_json_number(object, "probe_ns", probed ? probed->probe_ns : NAN);
    add_series(mp_json_array(object, "functions"), probed ? probed->functions : NULL, "name");
}

json_object *mp_comparison_json(const struct mp_comparison *comparison)
{
    json_object *document = mp_json_object(NULL, NULL);
    mp_json_count(document, "schema", 1);
    json_object *list = mp_json_array(document, "command");
    for (char *const *word = comparison->command; *word; word++)
        mp_json_string(list, NULL, *word);
    mp_json_count(document, "repeats", comparison->repeats);
    list = mp_json_array(document, "allocators");
    MP_EACH (candidate, comparison->candidates)
        add_candidate(list, candidate);
    list = mp_json_array(document, "verdicts");
    MP_EACH (verdict, comparison->verdicts)
        mp_json_string(list, NULL, *verdict);
    list = mp_json_array(document, "notes");
    MP_EACH (note, comparison->notes)
        mp_json_string(list, NULL, *note);
    return document;
}
