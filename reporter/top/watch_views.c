#include "base/compiler.h"
#include "blame/json_parts.h"
#include "blame/views.h"
#include "common/text.h"
#include "common/units.h"
#include "model/coverage.h"
#include "model/namesakes.h"
#include "model/rates.h"
#include "render/table.h"
#include "report/report.h"
#include "top/lock_views.h"
#include "top/watch.h"

#include <inttypes.h>
#include <math.h>

enum { COLUMNS_FOR_NUMBERS = 65, NARROWEST_NAME = 22 };

struct line {
    const struct mp_measured *function;
    double values[MP_TOP_NAME]; /* by what they sort as */
    double key;
    const char *mark; /* of the time */
    bool max_is_of_sample;
};

/* Once nothing runs, the whole run is of more use than an empty last second. */
static struct line line_of(const struct mp_watch *watch, struct mp_rates rates,
                           const struct mp_measured *function)
{
    const struct mp_stats *stats = &function->stats;
    double window_ns = function->measured_ns;
    struct line line = {.function = function, .values[MP_TOP_CALLS] = mp_stats_calls(stats)};
    if (watch->running) {
        stats = &mp_recent_of(&watch->recent, function->identity)->stats;
        window_ns = watch->recent.window_ns;
    }
    double per_second = window_ns > 0 ? 1e9 / window_ns : NAN;
    line.values[MP_TOP_RATE] = mp_stats_calls(stats) * per_second;
    line.values[MP_TOP_TIME] = mp_stats_best_ns(stats, MP_TOTAL) * per_second;
    line.values[MP_TOP_P50] = mp_stats_measure(stats, MP_P50);
    line.values[MP_TOP_P99] = mp_stats_measure(stats, MP_P99);
    line.values[MP_TOP_MAX] = mp_stats_measure(stats, MP_MAXIMUM);
    line.mark = window_ns > 0 ? mp_net_mark(mp_stats_net(stats, MP_TOTAL), stats->estimated) : "";
    line.max_is_of_sample = mp_max_is_of_sample(rates, stats->estimated, line.values[MP_TOP_MAX]);
    return line;
}

static double sort_key(const struct line *line, enum mp_top_sort sort)
{
    if (sort == MP_TOP_NAME)
        return 0;
    double value = fmax(line->values[sort], 0);
    /* By time, idle functions come after all others, in the same order among themselves. */
    return sort == MP_TOP_TIME && mp_role_is_idle(line->function->role) ? -1 / (1 + value) : value;
}

static int highest_first(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    int order = MP_COMPARE(b->key, a->key);
    return order ? order : strcmp(a->function->readable, b->function->readable);
}

static void add_line(struct mp_table *table, const struct line *line, size_t name_width)
{
    const struct mp_measured *function = line->function;
    char *label = mp_function_label(function), *name = mp_terminal_safe(label);
    free(label);
    mp_table_row(table, mp_role_is_idle(function->role) ? MP_DIM : MP_PLAIN);
    mp_table_cell(table, "%.*s", (int)mp_text_fit(name, name_width), name);
    free(name);
    mp_table_cell(table, "%s%s", line->mark, mp_show_ns(line->values[MP_TOP_TIME]).text);
    mp_table_cell(table, "%s", mp_show_amount(line->values[MP_TOP_RATE]).text);
    for (int i = MP_TOP_P50; i <= MP_TOP_MAX; i++)
        mp_table_cell(table, "%s%s", i == MP_TOP_MAX && line->max_is_of_sample ? "~" : "",
                      mp_show_ns(line->values[i]).text);
    mp_table_cell(table, "%s", mp_show_count(mp_stats_calls(&function->stats)).text);
}

static void print_functions(FILE *out, const struct mp_watch *watch, enum mp_top_sort sort,
                            size_t columns)
{
    struct mp_rates rates = mp_profile_rates(watch->profile);
    static const char *const titles[] = {"time/s", "calls/s", "p50", "p99", "max", "calls"};
    MP_VECTOR(struct line) lines = {0};
    MP_EACH (function, watch->profile->functions) {
        struct line line = line_of(watch, rates, *function);
        line.key = sort_key(&line, sort);
        *MP_PUSH(lines) = line;
    }
    MP_SORT(lines, highest_first);

    struct mp_table *table = mp_table_new();
    mp_table_column(table, sort == MP_TOP_NAME ? "function*" : "function", MP_LEFT | MP_SHRINKS);
    for (size_t i = 0; i < MP_COUNT(titles); i++) {
        char *title = mp_sprintf("%s%s", i == sort ? "*" : "", titles[i]);
        mp_table_column(table, title, MP_RIGHT);
        free(title);
    }
    size_t name_width = MP_MAX(columns, COLUMNS_FOR_NUMBERS + NARROWEST_NAME) - COLUMNS_FOR_NUMBERS;
    bool any_unsure = false;
    MP_EACH (line, lines) {
        add_line(table, line, columns ? name_width : SIZE_MAX);
        any_unsure |= *line->mark == '?';
    }
    fputc('\n', out);
    mp_table_print(table, out);
    if (any_unsure)
        mp_print_wrapped(out, 2, "time/s is net of the probe. " MP_UNSURE_LEGEND);
    free(lines.items);
}

static void print_status(FILE *out, const struct mp_watch *watch)
{
    const struct mp_process *shown = NULL;
    MP_EACH (process, watch->profile->processes)
        if (!shown || (shown->end != MP_END_RUNNING && process->end == MP_END_RUNNING))
            shown = process;
    if (shown)
        mp_print_safe(out, "%s (pid %" PRIu64 "), ",
                      shown->command.count ? basename(shown->command.items[0]) : "?", shown->pid);
    if (!shown || !watch->running) {
        fprintf(out, "ended: figures for the whole %s of %s\n",
                mp_span_word(watch->profile->partial),
                mp_show_ns(watch->profile->recorded_ns).text);
        return;
    }
    if (watch->running > 1)
        fprintf(out, "one of %zu processes, ", watch->running);
    fprintf(out, "%s for %s%s: figures for the last %s\n", shown->attached ? "attached" : "running",
            mp_show_ns(shown->elapsed_ns).text, shown->recording ? "" : ", paused",
            mp_show_ns(watch->recent.window_ns).text);
}

static void print_sampling(FILE *out, const struct mp_profile *profile)
{
    struct mp_rates rates = mp_profile_rates(profile);
    if (rates.most <= 1)
        return;
    char *text = mp_sampling_sentences(rates);
    mp_print_wrapped(out, 2, "%s", text);
    free(text);
}

void mp_watch_text(FILE *out, const struct mp_watch *watch, enum mp_top_sort sort, size_t columns)
{
    print_status(out, watch);
    mp_deadlocks_text(out, watch->findings->stuck);
    mp_inversions_brief(out, &watch->findings->locks->inversions);
    mp_watched_locks_text(out, watch, columns);
    mp_watched_barriers_text(out, watch, columns);
    print_functions(out, watch, sort, columns);
    print_sampling(out, watch->profile);
    mp_strings partly = mp_coverage_sentences(watch->profile);
    MP_EACH (sentence, partly)
        mp_print_wrapped(out, 2, "%s", *sentence);
    mp_strings_free(&partly);
    mp_recent_heap_text(out, &watch->recent_heap, columns);
    mp_in_flight_text(out, watch->findings->stuck, 0);
}

static void add_recent(const void *context, json_object *entry, size_t index)
{
    const struct mp_watch *watch = context;
    double window_ns = watch->recent.window_ns;
    if (window_ns <= 0)
        return;
    const struct mp_measured *function = watch->profile->functions.items[index];
    const struct mp_stats *recent = &mp_recent_of(&watch->recent, function->identity)->stats;
    json_object *object = mp_json_object(entry, "recent");
    mp_json_number(object, "window_ns", window_ns);
    mp_json_count(object, "calls", mp_stats_calls(recent));
    mp_json_number(object, "calls_per_s", mp_stats_calls(recent) * 1e9 / window_ns);
    (mp_stats_has_only_stalls(recent) ? mp_json_stalls : mp_json_distribution)(object, "time",
                                                                               &recent->time);
    struct mp_net net = mp_stats_net(recent, MP_TOTAL);
    mp_json_number(object, "net_total_ns", net.ns);
    mp_json_number(object, "net_total_uncertainty_ns", net.error_ns);
}

json_object *mp_watch_json(const struct mp_watch *watch)
{
    json_object *document = mp_report_json(
        watch->profile, &(struct mp_report_options){.extend = add_recent, .context = watch});
    mp_findings_json(document, watch->findings);
    mp_inversions_json(document, &watch->findings->locks->inversions);
    mp_watched_locks_json(document, watch);
    mp_recent_heap_json(document, &watch->recent_heap);
    return document;
}
