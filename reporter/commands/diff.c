#include "cli/messages.h"
#include "cli/options.h"
#include "cli/output.h"
#include "commands.h"
#include "diff/rules.h"
#include "html/page.h"
#include "model/filter.h"
#include "symbols/owners.h"
#include "symbols/sites.h"

enum {
    FORMAT = 0x100,
    FAIL_IF,
    STRICT,
    THRESHOLD,
    BY,
    SYSROOT,
    WRAPPERS,
    LIMIT = 'n',
    OUTPUT = 'o'
};
enum { LINES_ON_PAGE = 200 };
enum format { TEXT, JSON, MARKDOWN, HTML };
#define FORMATS "text|json|markdown|html"

struct settings {
    enum format format;
    mp_rules rules;
    bool strict;
    double threshold;
    struct mp_profile_options options;
    size_t most;
    const char *output, *sysroot;
};

static double read_threshold(const char *value)
{
    char *end;
    double percent = strtod(value, &end);
    if (end == value || !(percent >= 0) || end[strspn(end, " %")])
        mp_die("--threshold takes a percentage such as 5%%, not '%s'", value);
    return percent / 100;
}

static void take(void *context, int key, char *value)
{
    struct settings *settings = context;
    if (key == FORMAT) {
        settings->format = mp_option_choice("--format", value, FORMATS);
    } else if (key == FAIL_IF) {
        const char *problem = mp_rules_parse(&settings->rules, value);
        if (problem)
            mp_die("--fail-if '%s': %s", value, problem);
        MP_EACH (rule, settings->rules)
            if (rule->kind == MP_RULE_OF_FUNCTION)
                mp_check_patterns("--fail-if", rule->function);
    } else if (key == STRICT) {
        settings->strict = true;
    } else if (key == THRESHOLD) {
        settings->threshold = read_threshold(value);
    } else if (key == BY) {
        bool *by = settings->options.by;
        by[mp_option_choice("--by", value, "caller|size") ? MP_BY_SIZE : MP_BY_CALLER] = true;
        if (by[MP_BY_SIZE] && by[MP_BY_CALLER])
            mp_die("diff compares by caller or by size, one at a time");
    } else if (key == LIMIT) {
        settings->most = mp_option_number("--limit", value, 0, UINT32_MAX);
    } else if (key == WRAPPERS) {
        mp_name_wrappers(value);
    } else if (key == OUTPUT) {
        settings->output = value;
    } else {
        settings->sysroot = mp_option_folder("--sysroot", value);
    }
}

static const struct mp_usage usage = {
    .operands = "BEFORE AFTER",
    .summary = "Shows what changed between two dumps. Given folders of runs, it tells real changes "
               "from noise.",
    .examples = "  monitorprof diff old.txt new.txt\n"
                "  monitorprof diff old/ new/ --fail-if 'malloc:p99>10%' --fail-if 'calls>0'\n"
                "  monitorprof diff old/ new/ --fail-if 'heap:peak>10%,heap:live>8MB'\n"
                "  monitorprof diff old/ new/ --by caller --format markdown\n",
    .options =
        (const struct argp_option[]){
            {"fail-if", FAIL_IF, "RULE", 0,
             "Exit with 1 if a figure rose (>) or fell (<) by more than a limit: "
             "[FUNCTION:]FIGURE>LIMIT, where FIGURE is " MP_RULE_FIGURES
             "; or [LOCK:]FIGURE>LIMIT, where it is " MP_LOCK_RULE_FIGURES
             "; or heap:FIGURE>LIMIT, where it is " MP_HEAP_RULE_FIGURES,
             0},
            {"strict", STRICT, NULL, 0, "Exit with 1 also if a rule cannot be decided", 0},
            {"threshold", THRESHOLD, "PERCENT", 0,
             "The least real change in a time or the heap (default 5%)", 0},
            {"by", BY, "caller|size", 0, "Compare call sites or sizes too", 0},
            {"format", FORMAT, "FORMAT", 0, FORMATS, 0},
            {"limit", LIMIT, "N", 0,
             "Functions, locks, barriers and lines shown in detail (default 5; 0 for all)", 0},
            {"output", OUTPUT, "FILE", 0, "Write there, not to stdout", 0},
            {"sysroot", SYSROOT, "DIR", 0, "Look below DIR for binaries and debug files", 0},
            MP_WRAPPERS_OPTION(WRAPPERS),
            {0}},
    .take = take,
    .least = 2,
    .most = 2};

static struct mp_diff *load(struct settings *settings, char **paths)
{
    struct mp_profile_options *options = &settings->options;
    options->by[MP_BY_CALLER] |= settings->format == HTML && !options->by[MP_BY_SIZE];
    options->symbolizer = mp_symbolizer_new(settings->sysroot);
    struct mp_runs *sides[2];
    mp_sides_load_or_die(paths, options, sides);
    mp_symbolizer_warn(options->symbolizer);
    mp_symbolizer_free(options->symbolizer);
    return mp_diff_new(sides[0], sides[1], settings->threshold);
}

/* The log of a CI job must say this wherever the result goes. Returns the exit status. */
static int announce_checks(const struct mp_diff *diff, const struct settings *settings)
{
    size_t broken = 0, open = 0;
    MP_EACH (check, diff->checks) {
        if (check->outcome == MP_BROKEN) {
            broken++;
            mp_message("%s is broken: %s", check->rule, check->text);
        } else if (check->outcome != MP_HELD) {
            open++;
            mp_warn("%s could not be decided: %s", check->rule, check->text);
        }
    }
    if (open && !broken && !settings->strict)
        mp_warn("%zu of %zu checks could not be decided, so a regression may have passed; "
                "--strict makes that a failure",
                open, diff->checks.count);
    return broken || (open && settings->strict) ? MP_EXIT_RULE_BROKEN : MP_EXIT_DONE;
}

int mp_command_diff(int argc, char **argv)
{
    struct settings settings = {.threshold = 0.05, .most = 5};
    struct mp_diff *diff = load(&settings, mp_parse_options(&usage, argc, argv, &settings).items);
    char *idle = mp_rules_apply(&settings.rules, diff);
    if (idle)
        mp_die("--fail-if %s", idle);
    mp_diff_sort(diff);

    FILE *out = mp_output_open(settings.output);
    if (settings.format == JSON)
        mp_json_print(mp_diff_json(diff, 0), out);
    else if (settings.format == HTML)
        mp_page_print(out, "diff", mp_diff_json(diff, LINES_ON_PAGE));
    else
        mp_diff_print((struct mp_prose){out, settings.format == MARKDOWN}, diff, settings.most);
    mp_output_close(out);

    int status = announce_checks(diff, &settings);
    mp_diff_free(diff);
    mp_rules_free(&settings.rules);
    return status;
}
