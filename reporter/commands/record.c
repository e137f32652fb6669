#include "blame/views.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "commands.h"
#include "launch/launch.h"
#include "launch/obstacles.h"
#include "model/filter.h"
#include "model/inputs.h"
#include "model/namesakes.h"
#include "report/report.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    SAMPLE = 0x100,
    SLOW,
    DEPTH,
    TRACE,
    PAUSED,
    FUNCTIONS = 'f',
    EVENTS = 'e',
    OUTPUT = 'o',
    QUIET = 'q'
};
/* As shells have them. */
enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127 };
/* A file server's clock may be this far behind ours. */
enum { CLOCK_SLACK_S = 60 };

struct settings {
    mp_strings variables;
    const char *output;
    bool quiet;
};

static void set(struct settings *settings, const char *name, const char *value)
{
    *MP_PUSH(settings->variables) = mp_sprintf("MONITORPROF_%s=%s", name, value);
}

static void take(void *context, int key, char *value)
{
    struct settings *settings = context;
    switch (key) {
    case FUNCTIONS:
        mp_check_patterns("--functions", value);
        set(settings, "FUNCTIONS", value);
        break;
    case EVENTS:
        set(settings, "EVENTS", value);
        break;
    case OUTPUT:
        set(settings, "OUTPUT", value);
        settings->output = value;
        break;
    case SAMPLE:
        mp_option_number("--sample", value, 1, UINT32_MAX);
        set(settings, "SAMPLE", value);
        break;
    case SLOW:
        mp_option_duration("--slow", value, 0);
        set(settings, "SLOW", value);
        break;
    case DEPTH:
        mp_option_number("--depth", value, 1, UINT32_MAX);
        set(settings, "DEPTH", value);
        break;
    case TRACE:
        set(settings, "TRACE", "all");
        break;
    case PAUSED:
        set(settings, "START", "paused");
        break;
    default:
        settings->quiet = true;
    }
}

static const struct mp_usage usage = {
    .operands = "[--] COMMAND...",
    .summary =
        "Runs COMMAND under measure.so, prints the report to stderr, and exits as COMMAND did.",
    .examples = "  monitorprof record -- sqlite3 db.sqlite 'select count(*) from t'\n"
                "  monitorprof record -f '@io,sqlite3_step' -o io.txt -- ./prog\n"
                "  monitorprof record -q --sample 100 -o 'run-%p.txt' -- ./server\n",
    .options =
        (const struct argp_option[]){
            {"functions", FUNCTIONS, "PATTERNS", 0, "What to measure (@alloc,@lock)", 0},
            {"events", EVENTS, "EVENTS", 0, "Counters to read around each call", 0},
            {"output", OUTPUT, "FILE", 0,
             "The dump (monitorprof.txt); may hold %p, %h, %e, %r and %t", 0},
            {"quiet", QUIET, NULL, 0, "Print no report", 0},
            {"sample", SAMPLE, "N", 0, "Time one call in N, and still count them all", 0},
            {"slow", SLOW, "TIME", 0, "Keep the stacks of calls slower than this", 0},
            {"depth", DEPTH, "N", 0, "Tell callers apart by N frames", 0},
            {"trace", TRACE, NULL, 0, "Keep a record of every call", 0},
            {"paused", PAUSED, NULL, 0, "Record nothing until 'monitorprof ctl FILE start'", 0},
            {0}},
    .take = take,
    .least = 1,
    .most = -1,
    .command = true};

/* The files that the path's placeholders may have stood for, and that were written lately. */
static mp_strings find_dumps(const char *path, time_t since)
{
    char *pattern = mp_strdup("");
    for (; *path; path++) {
        bool placeholder = *path == '%' && path[1] && strchr("phert", path[1]);
        path += placeholder || (*path == '%' && path[1] == '%');
        if (placeholder)
            mp_append(&pattern, "*");
        else
            mp_append(&pattern, strchr("*?[\\", *path) ? "\\%c" : "%c", *path);
    }
    glob_t matches = {0};
    mp_strings dumps = {0};
    glob(pattern, 0, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        struct stat status;
        const char *match = matches.gl_pathv[i];
        if (!stat(match, &status) && S_ISREG(status.st_mode) &&
            status.st_mtime >= since - CLOCK_SLACK_S)
            *MP_PUSH(dumps) = mp_sprintf("%s%s", strcmp(match, "-") ? "" : "./", match);
    }
    globfree(&matches);
    free(pattern);
    return dumps;
}

struct gathering {
    uint64_t since_ns, pid;
    uint64_t run; /* 0: any */
    struct mp_profile *profile;
    struct mp_copies *copies;
    struct mp_findings *findings; /* NULL without a report */
};

static void find_run(void *context, const struct mp_section *section)
{
    struct gathering *gathering = context;
    if (section->clock.started_ns >= gathering->since_ns && section->pid == gathering->pid &&
        section->parent == (uint64_t)getpid())
        gathering->run = section->run;
}

static void gather(void *context, const struct mp_section *section)
{
    struct gathering *gathering = context;
    /* If measure.so never got in, the dump is an earlier run's. */
    if (section->clock.started_ns < gathering->since_ns ||
        (gathering->run && section->run != gathering->run))
        return;
    mp_profile_add(gathering->profile, section);
    mp_copies_add(gathering->copies, section);
    if (gathering->findings)
        mp_findings_add(gathering->findings, section);
}

/* Returns false after a message. */
static bool read_dumps(const mp_strings *dumps, mp_section_visitor *visit,
                       struct gathering *gathering, bool warn)
{
    struct mp_inputs inputs = {.paths = dumps->items,
                               .count = dumps->count,
                               .visit = visit,
                               .context = gathering,
                               .lenient = true};
    bool read = !mp_inputs_read(&inputs);
    MP_EACH (warning, inputs.warnings)
        if (warn)
            mp_warn("%s", *warning);
    if (!read)
        mp_message("%s", inputs.error);
    mp_inputs_release(&inputs);
    return read;
}

static void explain_silence(const char *command, const char *output)
{
    char *program = mp_find_program(command),
         *obstacle = program ? mp_find_obstacle(program) : NULL;
    struct stat status;
    if (obstacle)
        mp_warn("nothing was recorded: %s", obstacle);
    else if (stat(output, &status) || S_ISREG(status.st_mode))
        mp_warn("nothing was recorded in %s", output);
    free(obstacle);
    free(program);
}

static void conclude(const struct settings *settings, const char *command, const mp_strings *dumps,
                     struct gathering gathering)
{
    /* Placeholders also match the dumps of other runs that went on meanwhile. */
    if (dumps->count > 1 && !read_dumps(dumps, find_run, &gathering, false))
        return;
    struct mp_symbolizer *symbolizer = mp_symbolizer_new(NULL);
    gathering.profile = mp_profile_new(NULL);
    gathering.copies = mp_copies_new();
    if (!settings->quiet)
        gathering.findings = mp_findings_new(symbolizer, dumps->items, dumps->count);
    bool read = read_dumps(dumps, gather, &gathering, !settings->quiet);
    mp_settle_names(gathering.profile, gathering.copies);
    mp_copies_free(gathering.copies);
    mp_profile_finish(gathering.profile);
    if (read && !gathering.profile->processes.count) {
        explain_silence(command, settings->output);
    } else if (read && gathering.findings) {
        mp_findings_finish(gathering.findings, gathering.profile);
        fputc('\n', stderr);
        mp_report_text(stderr, gathering.profile, &(struct mp_report_options){0});
        mp_findings_text(stderr, gathering.findings);
    }
    if (gathering.findings)
        mp_findings_free(gathering.findings);
    mp_profile_free(gathering.profile);
    mp_symbolizer_free(symbolizer);
}

int mp_command_record(int argc, char **argv)
{
    struct settings settings = {.output = getenv("MONITORPROF_OUTPUT")};
    struct mp_operands command = mp_parse_options(&usage, argc, argv, &settings);
    if (!settings.output || !*settings.output)
        settings.output = "monitorprof.txt";
    *MP_PUSH(settings.variables) = NULL;

    char *measure = mp_find_measure();
    struct mp_launch launch = {
        .command = command.items, .measure = measure, .settings = settings.variables.items};
    struct mp_outcome outcome;
    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    int error = mp_launch(&launch, &outcome);
    free(measure);
    mp_strings_free(&settings.variables);
    if (error) {
        mp_message("cannot run %s: %s", command.items[0], strerror(-error));
        return error == -ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
    }
    /* A reader of stderr that has left must not change the exit status. */
    signal(SIGPIPE, SIG_IGN);
    mp_strings dumps = find_dumps(settings.output, start.tv_sec);
    /*
     * Even with -q, reading recovers what a killed process left, and shows if nothing was recorded.
     * But each rank of a job that went well must not read the dumps of all the others.
     */
    if (!settings.quiet || dumps.count <= 1 || WIFSIGNALED(outcome.status))
        conclude(&settings, command.items[0], &dumps,
                 (struct gathering){.since_ns = start.tv_sec * UINT64_C(1000000000) + start.tv_nsec,
                                    .pid = outcome.pid});
    mp_strings_free(&dumps);
    mp_exit_as(outcome.status);
}
