#include "report/report.h"
#include "blame/views.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "cli/output.h"
#include "commands.h"
#include "html/report_page.h"
#include "model/filter.h"
#include "model/inputs.h"
#include "model/namesakes.h"
#include "symbols/owners.h"
#include "symbols/sites.h"

enum {
    FORMAT = 0x100,
    BY,
    HISTOGRAM,
    SORT,
    FROM,
    TO,
    PID,
    RANK,
    MIN_CALLS,
    SYSROOT,
    WRAPPERS,
    FUNCTIONS = 'f',
    LIMIT = 'n',
    OUTPUT = 'o'
};
enum format { TEXT, JSON, CSV, HTML };
enum { DEFAULT_ROWS = 10 };

struct settings {
    enum format format;
    struct mp_profile_options profile;
    struct mp_report_options report;
    enum mp_measure sort; /* past MP_MAXIMUM: by name */
    const char *functions, *output, *sysroot;
    uint64_t min_calls;
    int64_t pid, rank; /* -1: any */
};

static void take(void *context, int key, char *value)
{
    struct settings *settings = context;
    switch (key) {
    case FORMAT:
        settings->format = mp_option_choice("--format", value, "text|json|csv|html");
        break;
    case BY:
        settings->profile.by[mp_option_choice("--by", value, MP_BY_CHOICES)] = true;
        break;
    case HISTOGRAM:
        settings->report.histogram = true;
        break;
    case SORT:
        settings->sort = mp_option_choice("--sort", value, MP_MEASURE_CHOICES "|name");
        break;
    case FROM:
        settings->profile.windowed = true;
        settings->profile.from_ns = mp_option_duration("--from", value, 1e9);
        break;
    case TO:
        settings->profile.windowed = true;
        if ((settings->profile.to_ns = mp_option_duration("--to", value, 1e9)) == 0)
            mp_die("--to must be later than the start of the run");
        break;
    case PID:
        settings->pid = (int64_t)mp_option_number("--pid", value, 0, INT32_MAX);
        break;
    case RANK:
        settings->rank = (int64_t)mp_option_number("--rank", value, 0, INT32_MAX);
        break;
    case MIN_CALLS:
        settings->min_calls = mp_option_number("--min-calls", value, 0, INT64_MAX);
        break;
    case FUNCTIONS:
        settings->functions = mp_check_patterns("--functions", value);
        break;
    case LIMIT:
        settings->report.most_rows = mp_option_number("--limit", value, 0, UINT32_MAX);
        break;
    case OUTPUT:
        settings->output = value;
        break;
    case WRAPPERS:
        mp_name_wrappers(value);
        break;
    default:
        settings->sysroot = mp_option_folder("--sysroot", value);
    }
}

static const struct mp_usage usage = {
    .operands = "FILE...",
    .summary =
        "Shows calls, time, percentiles and a histogram for each function. A FILE is a dump, "
        "compressed or not, a folder of dumps, or - for stdin. Several are merged.",
    .examples = "  monitorprof report out.txt\n"
                "  monitorprof report out.txt --by caller -f malloc --histogram\n"
                "  monitorprof report out.txt --by origin --wrappers 'pool_*'\n"
                "  monitorprof report out.txt --from 30s --sort p99\n"
                "  monitorprof report ranks/ --format json\n",
    .options =
        (const struct argp_option[]){
            {"format", FORMAT, "FORMAT", 0, "text, json, csv or html", 0},
            {"output", OUTPUT, "FILE", 0, "Write to FILE rather than stdout", 0},
            {"by", BY, "WHAT", 0, "Break each function down by " MP_BY_CHOICES, 0},
            {"histogram", HISTOGRAM, NULL, 0, "Add full histograms", 0},
            {"sort", SORT, "COLUMN", 0,
             "total (the default), self, calls, min, mean, p50, p90, p99, p99.9, max or name", 0},
            {"limit", LIMIT, "N", 0, "Rows of each breakdown in text (10; 0 for all)", 0},
            {"sysroot", SYSROOT, "DIR", 0, "Look below DIR for binaries and debug files", 0},
            MP_WRAPPERS_OPTION(WRAPPERS),
            {NULL, 0, NULL, 0, "Filters:", 1},
            {"functions", FUNCTIONS, "PATTERNS", 0,
             "Names, globs and sets, as in MONITORPROF_FUNCTIONS", 0},
            {"min-calls", MIN_CALLS, "N", 0, "Only functions with at least N calls", 0},
            {"pid", PID, "PID", 0, "Only this process", 0},
            {"rank", RANK, "RANK", 0, "Only this rank's processes", 0},
            {"from", FROM, "TIME", 0, "Only calls that ended this long into the run or later", 0},
            {"to", TO, "TIME", 0, "Only calls that ended before then", 0},
            {0}},
    .take = take,
    .least = 1,
    .most = -1};

static void check_window(const struct mp_profile_options *options)
{
    if (options->to_ns > 0 && options->to_ns <= options->from_ns)
        mp_die("--to must be later than --from");
    for (enum mp_by by = 0; options->windowed && by < MP_BY_COUNT; by++)
        if (options->by[by] && !mp_by_kinds[by].works_in_window)
            mp_die("--from and --to cannot go with --by %s, which is not recorded over time; "
                   "'monitorprof ctl FILE reset' leaves warm-up out of every view",
                   mp_by_name(by));
}

struct gathering {
    const struct settings *settings;
    struct mp_profile *profile;
    struct mp_copies *copies;
    struct mp_findings *findings;
    struct mp_report_page *page; /* NULL unless the format is HTML */
};

static void gather(void *context, const struct mp_section *section)
{
    struct gathering *gathering = context;
    const struct settings *settings = gathering->settings;
    if ((settings->pid >= 0 && section->pid != (uint64_t)settings->pid) ||
        (settings->rank >= 0 && section->rank != settings->rank))
        return;
    mp_profile_add(gathering->profile, section);
    mp_copies_add(gathering->copies, section);
    mp_findings_add(gathering->findings, section);
    if (gathering->page)
        mp_report_page_add(gathering->page, section);
}

static bool is_wanted(const void *context, const struct mp_measured *function)
{
    const struct settings *settings = context;
    return mp_stats_calls(&function->stats) >= settings->min_calls &&
           (!settings->functions || mp_patterns_choose(settings->functions, function));
}

static void narrow(struct mp_profile *profile, const struct settings *settings)
{
    size_t functions = profile->functions.count;
    mp_profile_filter(profile, is_wanted, settings);
    if (functions && !profile->functions.count)
        mp_warn("the filters leave none of the %zu functions", functions);
    if (!profile->processes.count && (settings->pid >= 0 || settings->rank >= 0))
        mp_warn("no process has that pid or rank; --by process and --by rank list them, "
                "and a row that several share has the pid of the last");
    if (settings->sort != MP_TOTAL)
        mp_profile_sort(profile, settings->sort <= MP_MAXIMUM ? &settings->sort : NULL);
}

int mp_command_report(int argc, char **argv)
{
    struct settings settings = {
        .report.most_rows = DEFAULT_ROWS, .sort = MP_TOTAL, .pid = -1, .rank = -1};
    struct mp_operands files = mp_parse_options(&usage, argc, argv, &settings);
    check_window(&settings.profile);
    struct mp_symbolizer *symbolizer = mp_symbolizer_new(settings.sysroot);
    settings.profile.symbolizer = symbolizer;
    settings.profile.with_allocators = settings.format != CSV;

    struct mp_report_page *page =
        settings.format == HTML ? mp_report_page_new(&settings.profile) : NULL;
    struct mp_profile *profile = mp_profile_new(&settings.profile);
    struct mp_findings *findings = mp_findings_new(symbolizer, files.items, files.count);
    struct mp_copies *copies = mp_copies_new();
    mp_visit_or_die(files.items, files.count, gather,
                    &(struct gathering){&settings, profile, copies, findings, page});
    mp_settle_names(profile, copies);
    mp_copies_free(copies);
    mp_profile_finish(profile);
    narrow(profile, &settings);
    mp_findings_finish(findings, profile);
    profile->barriers = profile->options.windowed ? NULL : findings->barriers;
    if (page)
        mp_report_page_finish(page);
    mp_symbolizer_warn(symbolizer);

    FILE *out = mp_output_open(settings.output);
    if (page) {
        mp_report_page_print(page, profile, findings, out);
    } else if (settings.format == JSON) {
        json_object *document = mp_report_json(profile, &settings.report);
        mp_findings_json(document, findings);
        mp_json_print(document, out);
    } else if (settings.format == CSV) {
        mp_report_csv(out, profile, &settings.report);
    } else {
        mp_report_text(out, profile, &settings.report);
        mp_findings_text(out, findings);
    }
    mp_output_close(out);
    mp_findings_free(findings);
    mp_profile_free(profile);
    mp_symbolizer_free(symbolizer);
    return MP_EXIT_DONE;
}
