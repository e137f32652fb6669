/*
 * Valid both as OpenMetrics and as the Prometheus text that the textfile collector reads. The two
 * disagree on how a counter is declared, so the `_total` families have no TYPE line.
 */
#include "base/compiler.h"
#include "common/text.h"
#include "export/formats.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#define DURATION "monitorprof_call_duration_seconds"

static const double bounds_ns[] = {25,  50,    100,   250, 500,   1e3, 2.5e3, 5e3,
                                   1e4, 2.5e4, 5e4,   1e5, 2.5e5, 5e5, 1e6,   2.5e6,
                                   5e6, 1e7,   2.5e7, 1e8, 1e9,   1e10};

const char *mp_label_problem(const char *label, const mp_strings *earlier)
{
    static const char *const ours[] = {"function=", "object=", "le=", "event=", "state="};
    size_t length = 0;
    while (isalpha((unsigned char)label[length]) ||
           (length && (isdigit((unsigned char)label[length]) || label[length] == '_')))
        length++;
    if (!length || label[length] != '=')
        return "a label is NAME=VALUE, with a name of letters, digits and _ that starts with a "
               "letter";
    for (size_t i = 0; i < MP_COUNT(ours) + earlier->count; i++)
        if (!strncmp(label, i < MP_COUNT(ours) ? ours[i] : earlier->items[i - MP_COUNT(ours)],
                     length + 1))
            return "that name is taken";
    return NULL;
}

/* The format has an escape for a newline, and none for other controls. */
static void print_value(FILE *out, const char *value)
{
    char *text = mp_utf8_repair(value), *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *safe = mp_terminal_safe(line);
        for (const char *at = safe; *at; at++) {
            if (*at == '\\' || *at == '"')
                fputc('\\', out);
            fputc(*at, out);
        }
        fputs(rest ? "\\n" : "", out);
        free(safe);
    }
    free(text);
}

/* The name ends at an equals sign, if it has one. */
static void print_label(FILE *out, char before, const char *name, const char *value)
{
    fprintf(out, "%c%.*s=\"", before, (int)strcspn(name, "="), name);
    print_value(out, value);
    fputc('"', out);
}

struct page {
    FILE *out;
    const struct mp_profile *profile;
    const mp_strings *labels;
};

/* Follows a sample's first labels. */
static void end_sample(const struct page *page, double value)
{
    MP_EACH (label, *page->labels)
        print_label(page->out, ',', *label, strchr(*label, '=') + 1);
    fprintf(page->out, "} %.15g\n", value);
}

/* `name` and `text` are a further label, or NULL. */
static void print_sample(const struct page *page, const char *metric,
                         const struct mp_measured *function, const char *name, const char *text,
                         double value)
{
    fputs(metric, page->out);
    print_label(page->out, '{', "function", function->name);
    print_label(page->out, ',', "object", function->object);
    if (function->qualifier && strcmp(function->qualifier, function->object) != 0)
        print_label(page->out, ',', "qualifier", function->qualifier);
    if (name)
        print_label(page->out, ',', name, text);
    end_sample(page, value);
}

static void print_histogram(const struct page *page, const struct mp_measured *function)
{
    struct mp_distribution time = mp_stats_durations(&function->stats);
    double count = round(time.weight), below = 0;
    for (size_t bound = 0, bin = 0; bound < MP_COUNT(bounds_ns); bound++) {
        for (; bin < time.bins.count && time.bins.items[bin].value <= bounds_ns[bound]; bin++)
            below += time.bins.items[bin].weight;
        char text[16];
        snprintf(text, sizeof text, bounds_ns[bound] < 1e9 ? "%g" : "%.1f", bounds_ns[bound] / 1e9);
        print_sample(page, DURATION "_bucket", function, "le", text, fmin(round(below), count));
    }
    print_sample(page, DURATION "_bucket", function, "le", "+Inf", count);
    print_sample(page, DURATION "_count", function, NULL, NULL, count);
    print_sample(page, DURATION "_sum", function, NULL, NULL, time.sum / 1e9);
    mp_distribution_free(&time);
}

static void print_counts(const struct page *page)
{
    fputs("# HELP monitorprof_calls_total Calls entered, counted exactly.\n", page->out);
    MP_EACH (function, page->profile->functions)
        print_sample(page, "monitorprof_calls_total", *function, NULL, NULL,
                     (double)mp_stats_calls(&(*function)->stats));
    fputs("# HELP monitorprof_contended_total Calls that found their lock taken.\n", page->out);
    MP_EACH (function, page->profile->functions)
        if ((*function)->role == MP_ROLE_LOCK || (*function)->role == MP_ROLE_RDLOCK)
            print_sample(page, "monitorprof_contended_total", *function, NULL, NULL,
                         (double)(*function)->stats.contended);
    fputs("# HELP monitorprof_events_total Performance events counted inside calls.\n", page->out);
    MP_EACH (function, page->profile->functions)
        MP_EACH (event, (*function)->stats.events)
            if (event->values.count)
                print_sample(page, "monitorprof_events_total", *function, "event", event->name,
                             round(event->values.sum));
}

void mp_export_openmetrics(FILE *out, const struct mp_profile *profile, const mp_strings *labels)
{
    struct page page = {out, profile, labels};
    print_counts(&page);
    fputs("# HELP " DURATION " Time in a call, probe included.\n"
          "# TYPE " DURATION " histogram\n# UNIT " DURATION " seconds\n",
          out);
    MP_EACH (function, profile->functions)
        if ((*function)->stats.time.count && !mp_stats_has_only_stalls(&(*function)->stats))
            print_histogram(&page, *function);

    fputs("# HELP monitorprof_processes Measured processes, by how they ended.\n"
          "# TYPE monitorprof_processes gauge\n",
          out);
    for (enum mp_end end = MP_END_EXIT; end <= MP_END_LOST; end++) {
        double count = 0;
        MP_EACH (process, profile->processes)
            count += (process->end == end) + (end == MP_END_EXIT ? (double)process->earlier : 0);
        fputs("monitorprof_processes", out);
        print_label(out, '{', "state", mp_end_name(end));
        end_sample(&page, count);
    }
    fputs("# EOF\n", out);
}
