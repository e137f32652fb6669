#include "stat/stat.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "cli/output.h"
#include "commands.h"
#include "launch/launch.h"

#include <limits.h>

#define DEFAULT_EVENTS                                                                     \
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches," \
    "branch-misses"

enum { FORMAT = 256 };
enum format { TEXT, JSON, CSV };

struct settings {
    struct mp_stat stat;
    char *events;
    const char *output;
    enum format format;
};

static const struct argp_option options[] = {
    {"event", 'e', "EVENTS", 0, "Events to count, spelled as for perf; :u is user space alone", 0},
    {"group", 'g', "GROUP", 0, "A performance group's name or file ('list groups')", 0},
    {"interval", 'I', "MS", 0, "Also print the counts of every MS milliseconds", 0},
    {"repeat", 'r', "N", 0, "Run the command N times; print the mean and the spread", 0},
    {"pid", 'p', "PID", 0, "Count this running process instead", 0},
    {"cpu", 'C', "CPUS", 0, "Count whatever runs on these CPUs, such as 0,2-5", 0},
    {"all-cpus", 'a', NULL, 0, "The same for every CPU", 0},
    {"per-cpu", 'A', NULL, 0, "Show each CPU apart", 0},
    {"output", 'o', "FILE", 0, "Write there ('-' is stdout) rather than to stderr", 0},
    {"format", FORMAT, "FORMAT", 0, "text, json or csv", 0},
    {"field-separator", 'x', "SEP", 0, "CSV in the layout of 'perf stat -x'", 0},
    {0}};

static void add_group(struct mp_stat *stat, struct mp_group *group)
{
    *MP_PUSH(stat->blocks) =
        (struct mp_stat_block){.group = group, .total.group = group, .interval.group = group};
}

static void take_groups(struct mp_stat *stat, char *names)
{
    while (names) {
        struct mp_group *group;
        struct mp_error err;
        const char *name = mp_strip_blanks(strsep(&names, ","));
        if (!*name && stat->blocks.count)
            continue;
        if (mp_group_load(name, &group, &err))
            mp_die("%s", err.message);
        add_group(stat, group);
    }
}

static void take_cpus(struct mp_stat *stat, const char *list)
{
    struct mp_error err;
    stat->cpu_count = mp_cpus_parse(list, NULL, 0, &err);
    if (stat->cpu_count < 0)
        mp_die("-C: %s", err.message);
    stat->cpus = mp_reallocate(stat->cpus, (size_t)stat->cpu_count, sizeof *stat->cpus);
    mp_cpus_parse(list, stat->cpus, (size_t)stat->cpu_count, NULL);
    stat->whole_cpus = true;
}

static void take(void *context, int key, char *value)
{
    struct settings *settings = context;
    struct mp_stat *stat = &settings->stat;
    char *earlier = settings->events;
    switch (key) {
    case 'e':
        settings->events = mp_sprintf("%s,%s", earlier ? earlier : "", value);
        free(earlier);
        break;
    case 'g':
        take_groups(stat, value);
        break;
    case 'I':
        if ((stat->interval_ns = mp_option_duration("-I", value, 1e6)) < 1e6)
            mp_die("-I needs at least 1 ms");
        break;
    case 'r':
        stat->repeats = (unsigned)mp_option_number("-r", value, 1, 1000000);
        break;
    case 'p':
        stat->pid = (int)mp_option_number("-p", value, 1, INT_MAX);
        break;
    case 'C':
        take_cpus(stat, value);
        break;
    case 'a':
        stat->whole_cpus = true;
        break;
    case 'A':
        stat->by_cpu = true;
        break;
    case 'o':
        settings->output = value;
        break;
    case 'x':
        stat->separator = strcmp(value, "\\t") ? value : "\t";
        settings->format = CSV;
        break;
    default:
        settings->format = mp_option_choice("--format", value, "text|json|csv");
    }
}

static const struct mp_usage usage = {
    .operands = "[--] COMMAND...",
    .summary = "Counts events for a command and its children, from its exec on, and exits as it "
               "does. With -p, -C or -a the command is optional: then Ctrl-C ends the count.",
    .examples = "  monitorprof stat -- ./prog\n"
                "  monitorprof stat -r 10 -e instructions:u,page-faults -- ./prog\n"
                "  monitorprof stat -g BRANCH -C 0-3 -- sleep 1\n"
                "  monitorprof stat -I 1000 -p 1234\n",
    .options = options,
    .take = take,
    .most = -1,
    .command = true};

static FILE *open_output(const struct settings *settings)
{
    if (!settings->output) {
        /* Otherwise every field would be a write of its own, among the command's. */
        setvbuf(stderr, NULL, _IOFBF, 0);
        return stderr;
    }
    if (!settings->stat.interval_ns || !strcmp(settings->output, "-"))
        return mp_output_open(settings->output);
    /* Intervals are there to be followed as they come. */
    return mp_output_open_in_place(settings->output);
}

static void close_output(const struct settings *settings)
{
    FILE *out = settings->stat.out;
    if (fflush(out) || ferror(out))
        mp_die("cannot write the counts: %s", strerror(errno));
    if (out != stderr)
        mp_output_close(out);
}

int mp_command_stat(int argc, char **argv)
{
    static const struct {
        void (*interval)(struct mp_stat *stat, double seconds);
        void (*total)(struct mp_stat *stat);
    } printers[] = {[TEXT] = {mp_stat_text_interval, mp_stat_text},
                    [JSON] = {mp_stat_json_interval, mp_stat_json},
                    [CSV] = {mp_stat_csv_interval, mp_stat_csv}};
    struct settings settings = {.stat = {.repeats = 1, .separator = ","}};
    struct mp_stat *stat = &settings.stat;
    struct mp_operands command = mp_parse_options(&usage, argc, argv, &settings);
    stat->command = command.count ? command.items : NULL;
    if (!stat->command && !stat->pid && !stat->whole_cpus)
        mp_die("stat needs a command, or -p, -C or -a; see 'monitorprof stat --help'");
    if (stat->repeats > 1 && (!stat->command || stat->interval_ns))
        mp_die("-r needs a command to repeat, and does not go with -I");
    if (settings.events || !stat->blocks.count)
        add_group(stat, mp_stat_custom_group(settings.events ? settings.events : DEFAULT_EVENTS));

    stat->out = open_output(&settings);
    stat->print_interval = printers[settings.format].interval;
    int status = mp_stat_count(stat);
    printers[settings.format].total(stat);
    close_output(&settings);
    mp_exit_as(status);
}
