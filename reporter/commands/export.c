#include "cli/messages.h"
#include "cli/options.h"
#include "cli/output.h"
#include "commands.h"
#include "export/formats.h"
#include "model/coverage.h"
#include "model/filter.h"
#include "model/inputs.h"
#include "model/namesakes.h"
#include "report/report.h"
#include "symbols/owners.h"
#include "symbols/sites.h"

#include <unistd.h>

enum { FORMAT = 0x100, WEIGHT, LABEL, SYSROOT, WRAPPERS, FUNCTIONS = 'f', OUTPUT = 'o' };
enum format { PPROF, CHROME, FOLDED, HGRM, OPENMETRICS, CYCLES, NO_FORMAT };
#define FORMATS "pprof|chrome|folded|hgrm|openmetrics|cycles"

struct job {
    enum format format;
    bool by_calls;
    mp_strings labels;
    const char *functions, *output, *sysroot;
    struct mp_profile *profile;
    struct mp_copies *copies;
    struct mp_heap *heap; /* NULL unless the format is pprof */
    struct mp_call_log log;
};

static void take(void *context, int key, char *value)
{
    struct job *job = context;
    if (key == FORMAT) {
        job->format = mp_option_choice("--format", value, FORMATS);
    } else if (key == WEIGHT) {
        job->by_calls = mp_option_choice("--weight", value, "time|calls");
    } else if (key == LABEL) {
        const char *problem = mp_label_problem(value, &job->labels);
        if (problem)
            mp_die("--label '%s': %s", value, problem);
        *MP_PUSH(job->labels) = mp_strdup(value);
    } else if (key == WRAPPERS) {
        mp_name_wrappers(value);
    } else if (key == FUNCTIONS) {
        job->functions = mp_check_patterns("--functions", value);
    } else {
        *(key == OUTPUT ? &job->output : &job->sysroot) = value;
    }
}

static const struct mp_usage usage = {
    .operands = "FILE...",
    .summary = "Writes dumps in another tool's format.",
    .examples = "  monitorprof export out.txt --format pprof -o out.pb.gz\n"
                "  monitorprof export out.txt --format folded | flamegraph.pl > out.svg\n"
                "  monitorprof export out.txt --format hgrm -f malloc\n",
    .options =
        (const struct argp_option[]){
            {"format", FORMAT, "FORMAT", 0, "pprof, chrome, folded, hgrm, openmetrics or cycles",
             0},
            {"functions", FUNCTIONS, "PATTERNS", 0,
             "Names, globs and sets, as in MONITORPROF_FUNCTIONS; hgrm and cycles hold one "
             "function",
             0},
            {"output", OUTPUT, "FILE", 0, "Write there, not to stdout; it appears only when whole",
             0},
            {"weight", WEIGHT, "time|calls", 0, "What folded stacks count (default time)", 0},
            {"label", LABEL, "NAME=VALUE", 0, "A further label on every openmetrics sample", 0},
            {"sysroot", SYSROOT, "DIR", 0, "Look below DIR for binaries and debug files", 0},
            MP_WRAPPERS_OPTION(WRAPPERS),
            {0}},
    .take = take,
    .least = 1,
    .most = -1};

static void check_usage(const struct job *job)
{
    if (job->format == NO_FORMAT)
        mp_die("export needs --format " FORMATS);
    if (job->by_calls && job->format != FOLDED)
        mp_die("--weight goes with --format folded");
    if (job->labels.count && job->format != OPENMETRICS)
        mp_die("--label goes with --format openmetrics");
    if (job->format == PPROF && !job->output && isatty(STDOUT_FILENO))
        mp_die("pprof's format is binary; name a file with -o");
}

static bool writes_calls(const struct job *job)
{
    return job->format == CHROME || job->format == CYCLES;
}

static void gather(void *context, const struct mp_section *section)
{
    struct job *job = context;
    mp_profile_add(job->profile, section);
    mp_copies_add(job->copies, section);
    if (job->heap)
        mp_heap_add(job->heap, section);
    if (writes_calls(job))
        mp_call_log_add(&job->log, section);
}

static bool matches(const void *patterns, const struct mp_measured *function)
{
    return mp_patterns_choose(patterns, function);
}

static bool is_timed_and_named(const void *name, const struct mp_measured *function)
{
    return function->stats.time.count && (!name || !strcmp(function->name, name));
}

/* One name, though several objects may define it. */
static void keep_one_function(struct mp_profile *profile)
{
    mp_profile_filter(profile, is_timed_and_named, NULL);
    size_t count = profile->functions.count;
    if (!count)
        mp_die("there is no timed call to export");
    mp_profile_filter(profile, is_timed_and_named, profile->functions.items[0]->name);
    if (profile->functions.count < count)
        mp_message("this format holds one function: %s took the most time; -f chooses another",
                   profile->functions.items[0]->readable);
}

static void warn_if_untimed(const struct mp_measured *function)
{
    const struct mp_stats *stats = &function->stats;
    char *label = mp_function_label(function);
    if (mp_stats_has_only_stalls(stats))
        mp_warn("only the stalls of %s were timed", label);
    else if (mp_stats_calls(stats) && !stats->time.count)
        mp_warn("no time for %s: %s", label, mp_why_untimed(stats));
    free(label);
}

static void choose_functions(const struct job *job)
{
    struct mp_profile *profile = job->profile;
    if (job->functions) {
        mp_profile_filter(profile, matches, job->functions);
        /* A running program may call it later, and a scrape should not fail until then. */
        if (!profile->functions.count && job->format != OPENMETRICS)
            mp_die("no measured function matches '%s'", job->functions);
    }
    if (job->format == HGRM || job->format == CYCLES)
        keep_one_function(profile);
    if (job->format == PPROF || job->format == HGRM || (job->format == FOLDED && !job->by_calls))
        MP_EACH (function, profile->functions)
            warn_if_untimed(*function);
    mp_strings partly = mp_coverage_sentences(profile);
    MP_EACH (sentence, partly)
        mp_warn("%s", *sentence);
    mp_strings_free(&partly);
}

static void write_format(FILE *out, struct job *job)
{
    const struct mp_profile *profile = job->profile;
    struct mp_distribution time = {0};
    switch (job->format) {
    case PPROF:
        mp_export_pprof(out, profile, job->heap);
        break;
    case CHROME:
        mp_export_chrome(out, profile, &job->log);
        break;
    case FOLDED:
        mp_export_folded(out, profile, job->by_calls);
        break;
    case HGRM:
        MP_EACH (function, profile->functions) {
            struct mp_distribution durations = mp_stats_durations(&(*function)->stats);
            mp_distribution_merge(&time, &durations);
            mp_distribution_free(&durations);
        }
        mp_export_hgrm(out, &time);
        mp_distribution_free(&time);
        break;
    case OPENMETRICS:
        mp_export_openmetrics(out, profile, &job->labels);
        break;
    default:
        mp_export_cycles(out, profile, &job->log);
    }
}

int mp_command_export(int argc, char **argv)
{
    struct job job = {.format = NO_FORMAT};
    struct mp_operands files = mp_parse_options(&usage, argc, argv, &job);
    check_usage(&job);
    struct mp_symbolizer *symbolizer =
        mp_symbolizer_new(mp_option_folder("--sysroot", job.sysroot));
    job.log.symbolizer = job.format == CHROME ? symbolizer : NULL;
    job.profile = mp_profile_new(&(struct mp_profile_options){
        .by[MP_BY_CALLER] = job.format == PPROF || job.format == FOLDED,
        .with_paths = job.format == PPROF || job.format == FOLDED,
        .symbolizer = symbolizer});
    job.heap = job.format == PPROF ? mp_heap_new(symbolizer, (struct mp_heap_options){0}) : NULL;
    job.log.copies = job.copies = mp_copies_new();
    mp_inputs_read_or_die(&(struct mp_inputs){.paths = files.items,
                                              .count = files.count,
                                              .visit = gather,
                                              .context = &job,
                                              .keep_rings = writes_calls(&job)});
    mp_settle_names(job.profile, job.copies);
    mp_profile_finish(job.profile);
    if (job.heap)
        mp_heap_finish(job.heap);
    if (job.log.symbolizer)
        mp_symbolizer_label(symbolizer);
    mp_symbolizer_warn(symbolizer);
    choose_functions(&job);

    FILE *out = mp_output_open(job.output);
    write_format(out, &job);
    mp_output_close(out);
    mp_call_log_release(&job.log);
    mp_copies_free(job.copies);
    mp_heap_free(job.heap);
    mp_profile_free(job.profile);
    mp_symbolizer_free(symbolizer);
    mp_strings_free(&job.labels);
    return MP_EXIT_DONE;
}
