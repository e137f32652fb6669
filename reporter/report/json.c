#include "report/parts.h"

#include <math.h>

enum { SCHEMA = 1 };

void mp_json_stats(json_object *object, const struct mp_stats *stats)
{
    mp_json_count(object, "calls", mp_stats_calls(stats));
    mp_json_count(object, "timed", stats->time.count);
    for (enum mp_measure measure = MP_TOTAL; measure < MP_MEASURE_COUNT; measure++)
        mp_json_number(object, mp_measure_field(measure), mp_stats_measure(stats, measure));
    mp_json_number(object, "net_total_uncertainty_ns", mp_stats_net(stats, MP_TOTAL).error_ns);
    mp_json_number(object, "net_self_uncertainty_ns", mp_stats_net(stats, MP_SELF).error_ns);
    mp_json_bool(object, "estimated", stats->estimated);
    if (stats->self_estimated)
        mp_json_bool(object, "self_estimated", true);
    if (stats->shared_calls > 0)
        mp_json_bool(object, "calls_estimated", true);
    if (stats->contended)
        mp_json_count(object, "contended", stats->contended);
    if (stats->failed > 0)
        mp_json_count(object, "failed", mp_round_count(stats->failed));
    if (stats->forwarded > 0)
        mp_json_count(object, "forwarded", mp_stats_calls(stats) - mp_stats_direct_calls(stats));
    if (stats->stalls)
        mp_json_count(object, "stalls", stats->stalls);
    if (mp_stats_has_only_stalls(stats))
        mp_json_bool(object, "only_stalls", true);
    if (stats->untimed)
        mp_json_count(object, "untimed", stats->untimed);
    if (stats->untimed_inner)
        mp_json_count(object, "untimed_inner", stats->untimed_inner);
    if (!stats->time.count)
        mp_json_string(object, "reason", mp_why_untimed(stats));
    else if (mp_stats_gross_reason(stats))
        mp_json_string(object, "net_reason", mp_stats_gross_reason(stats));
    mp_events_json(object, stats);
}

static void add_stats(json_object *object, const struct mp_stats *stats,
                      const struct mp_report_options *options)
{
    mp_json_stats(object, stats);
    if (!options->histogram)
        return;
    json_object *histogram = mp_json_array(object, "histogram");
    struct mp_distribution time = mp_stats_durations(stats);
    MP_EACH (bin, time.bins) {
        json_object *entry = mp_json_object(histogram, NULL);
        mp_json_number(entry, "ns", bin->value);
        mp_json_number(entry, "calls", bin->weight);
    }
    mp_distribution_free(&time);
}

static void add_key(json_object *row, const struct mp_profile *profile,
                    const struct mp_by_row *group, enum mp_by by)
{
    mp_json_string(row, "key", group->key);
    if (mp_by_kinds[by].number_field && group->number != MP_NO_NUMBER)
        mp_json_count(row, mp_by_kinds[by].number_field, group->number);
    if (by == MP_BY_SIZE && group->number != MP_NO_NUMBER)
        mp_json_count(row, "max_bytes",
                      group->number < 64 ? UINT64_C(1) << group->number : UINT64_MAX);
    if (group->samples)
        mp_json_count(row, "samples", group->samples);
    if (group->is_split)
        mp_json_string(row, "percentiles_reason", "it shares a call site with other origins");
    if (by == MP_BY_TIME) {
        mp_json_number(row, "start_ns", (double)group->number * profile->slot_ns);
        mp_json_number(row, "width_ns", profile->slot_ns);
        mp_json_number(row, "calls_per_s", mp_slot_rate(profile, group));
    }
}

static void add_breakdowns(json_object *entry, const struct mp_profile *profile,
                           const struct mp_measured *function,
                           const struct mp_report_options *options)
{
    size_t count = 0;
    for (enum mp_by by = 0; by < MP_BY_COUNT; by++)
        count += profile->options.by[by];
    for (enum mp_by by = 0; by < MP_BY_COUNT; by++) {
        if (!profile->options.by[by])
            continue;
        char name[16];
        snprintf(name, sizeof name, "by_%s", mp_by_name(by));
        json_object *rows = mp_json_array(entry, count == 1 ? "by" : name);
        MP_EACH (group, function->by[by].groups) {
            json_object *row = mp_json_object(rows, NULL);
            add_key(row, profile, *group, by);
            add_stats(row, &(*group)->stats, options);
            mp_json_pack_last(rows);
        }
    }
}

/* An event that could not be counted is there as such, rather than missing. */
static void add_uncounted(json_object *entry, const struct mp_profile *profile,
                          const struct mp_stats *stats)
{
    MP_EACH (counter, profile->uncounted) {
        if (mp_stats_event(stats, counter->subject))
            continue;
        json_object *events = json_object_object_get(entry, "events");
        json_object *event =
            mp_json_object(events ? events : mp_json_object(entry, "events"), counter->subject);
        mp_json_number(event, "total", NAN);
        mp_json_number(event, "p50", NAN);
        mp_json_number(event, "max", NAN);
        mp_json_string(event, "reason", counter->text);
    }
}

static void add_process(json_object *list, const struct mp_process *process)
{
    json_object *entry = mp_json_object(list, NULL);
    mp_json_count(entry, "pid", process->pid);
    json_object *command = mp_json_array(entry, "command");
    MP_EACH (word, process->command)
        mp_json_string(command, NULL, *word);
    mp_json_bool(entry, "complete", mp_process_is_complete(process));
    mp_json_string(entry, "end", mp_end_name(process->end));
    if (process->end == MP_END_LOST)
        return;
    mp_json_count(entry, "parent", process->parent);
    mp_json_string(entry, "host", process->host);
    if (process->rank >= 0)
        mp_json_count(entry, "rank", process->rank);
    mp_json_count(entry, "threads", process->threads);
    mp_json_count(entry, "started_ns", process->started_ns);
    mp_json_number(entry, "elapsed_ns", process->elapsed_ns);
    mp_json_number(entry, "recorded_ns", process->recorded_ns);
    if (process->earlier) {
        mp_json_count(entry, "earlier", process->earlier);
        mp_json_number(entry, "vacant_ns", process->vacant_ns);
    }
    mp_json_number(entry, "measuring_ns", process->measuring_ns);
    if (process->attached)
        mp_json_bool(entry, "attached", true);
    if (process->reset_ns > 0)
        mp_json_number(entry, "reset_ns", process->reset_ns);
    if (process->ended_before_reset)
        mp_json_bool(entry, "ended_before_reset", true);
    mp_json_string(entry, "clock", process->clock);
    mp_json_count(entry, "sample", process->sample);
    if (process->rates.automatic)
        mp_json_bool(entry, "auto_sample", true);
    if (process->rates.most > 1 && isfinite(process->rates.stall_ns))
        mp_json_number(entry, "stall_ns", process->rates.stall_ns);
    if (process->rates.least != process->sample || process->rates.most != process->sample) {
        mp_json_count(entry, "least_sample", process->rates.least);
        mp_json_count(entry, "most_sample", process->rates.most);
    }
    mp_json_bool(entry, "recording", process->recording);
    if (process->trace_dropped)
        mp_json_count(entry, "trace_dropped", process->trace_dropped);
}

static void add_remarks(json_object *list, const mp_notices *remarks, const char *subject,
                        const char *text)
{
    MP_EACH (remark, *remarks) {
        json_object *entry = mp_json_object(list, NULL);
        mp_json_string(entry, subject, remark->subject);
        mp_json_string(entry, text, remark->text);
        mp_json_count(entry, "processes", remark->processes);
    }
}

static void add_window(json_object *document, const struct mp_profile *profile)
{
    bool any = profile->widest_interval_ns > 0;
    json_object *window = mp_json_object(document, "window");
    mp_json_number(window, "from_ns", any ? profile->covered_from_ns : NAN);
    mp_json_number(window, "to_ns", any ? profile->covered_to_ns : NAN);
    mp_json_number(window, "interval_ns", any ? profile->widest_interval_ns : NAN);
}

json_object *mp_report_json(const struct mp_profile *profile,
                            const struct mp_report_options *options)
{
    json_object *document = mp_json_object(NULL, NULL);
    mp_json_count(document, "schema", SCHEMA);
    mp_json_number(document, "probe_ns", profile->probe_ns);
    mp_json_number(document, "cost_ns", profile->cost_ns);
    mp_json_number(document, "elapsed_ns", profile->elapsed_ns);
    mp_json_number(document, "recorded_ns", profile->recorded_ns);
    mp_json_number(document, "total_ns", mp_profile_total_ns(profile, MP_BUSY_TIME));
    mp_json_number(document, "idle_ns", mp_profile_total_ns(profile, MP_IDLE_TIME));
    mp_json_number(document, "net_total_ns", mp_profile_total_ns(profile, MP_NET_TIME));
    mp_json_number(document, "net_total_uncertainty_ns", mp_profile_net_total(profile).error_ns);
    mp_json_number(document, "measuring_ns", profile->measuring_ns);
    char *advice = mp_overhead_advice(profile);
    if (advice)
        mp_json_string(document, "advice", advice);
    free(advice);
    if (profile->options.windowed)
        add_window(document, profile);

    json_object *processes = mp_json_array(document, "processes");
    MP_EACH (process, profile->processes) {
        add_process(processes, process);
        mp_json_pack_last(processes);
    }

    json_object *functions = mp_json_array(document, "functions");
    MP_EACH (each, profile->functions) {
        const struct mp_measured *function = *each;
        json_object *entry = mp_json_object(functions, NULL);
        mp_json_string(entry, "name", function->name);
        mp_json_string(entry, "readable", function->readable);
        mp_json_string(entry, "object", function->object);
        if (function->qualifier)
            mp_json_string(entry, "qualifier", function->qualifier);
        mp_json_string(entry, "binding", mp_binding_name(function->binding));
        mp_json_string(entry, "role", mp_role_name(function->role));
        if (mp_is_partly_measured(function))
            mp_json_number(entry, "measured_ns", function->measured_ns);
        add_stats(entry, &function->stats, options);
        add_uncounted(entry, profile, &function->stats);
        add_breakdowns(entry, profile, function, options);
        if (options->extend)
            options->extend(options->context, entry, each - profile->functions.items);
        mp_json_pack_last(functions);
    }
    mp_ranks_json(document, profile);
    mp_untimed_json(document, profile);
    add_remarks(mp_json_array(document, "unresolved"), &profile->unresolved, "pattern", "reason");
    add_remarks(mp_json_array(document, "notes"), &profile->notes, "kind", "text");
    return document;
}
