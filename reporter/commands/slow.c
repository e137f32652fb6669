#include "blame/views.h"
#include "cli/options.h"
#include "cli/output.h"
#include "commands.h"
#include "model/filter.h"
#include "model/inputs.h"
#include "symbols/owners.h"
#include "symbols/sites.h"

enum { FORMAT = 0x100, IDLE, SYSROOT, WRAPPERS, FUNCTION = 'f', LIMIT = 'n', OUTPUT = 'o' };
enum { DEFAULT_TEXT_LIMIT = 3 };

struct settings {
    bool json, limited;
    struct mp_slow_options options;
    const char *output, *sysroot;
};

static void take(void *context, int key, char *value)
{
    struct settings *settings = context;
    settings->limited |= key == LIMIT;
    if (key == FORMAT)
        settings->json = mp_option_choice("--format", value, "text|json");
    else if (key == FUNCTION)
        settings->options.function = value;
    else if (key == IDLE)
        settings->options.idle = true;
    else if (key == LIMIT)
        settings->options.most = mp_option_number("--limit", value, 0, UINT32_MAX);
    else if (key == WRAPPERS)
        mp_name_wrappers(value);
    else
        *(key == OUTPUT ? &settings->output : &settings->sysroot) = value;
}

static const struct mp_usage usage = {
    .operands = "FILE...",
    .summary = "Shows the slowest calls: when, in which thread, why, and with what stack.",
    .examples = "  monitorprof slow out.txt\n"
                "  monitorprof slow -f 'pthread_mutex_*' -n 10 out.txt\n",
    .options =
        (const struct argp_option[]){
            {"format", FORMAT, "text|json", 0, "How to write the result", 0},
            {"functions", FUNCTION, "PATTERNS", 0,
             "Names, globs and sets, as in MONITORPROF_FUNCTIONS", 0},
            {"idle", IDLE, NULL, 0, "Also condition waits, sleeps and other idle calls", 0},
            {"limit", LIMIT, "N", 0, "Calls of each function (0 for all; in text, 3)", 0},
            {"output", OUTPUT, "FILE", 0, "Write there, not to stdout", 0},
            {"sysroot", SYSROOT, "DIR", 0, "Look below DIR for binaries and debug files", 0},
            MP_WRAPPERS_OPTION(WRAPPERS),
            {0}},
    .take = take,
    .least = 1,
    .most = -1};

int mp_command_slow(int argc, char **argv)
{
    struct settings settings = {0};
    struct mp_operands files = mp_parse_options(&usage, argc, argv, &settings);
    if (settings.options.function)
        settings.options.function = mp_check_patterns("--functions", settings.options.function);
    if (!settings.limited && !settings.json)
        settings.options.most = DEFAULT_TEXT_LIMIT;
    struct mp_symbolizer *symbolizer =
        mp_symbolizer_new(mp_option_folder("--sysroot", settings.sysroot));
    struct mp_slow *slow = mp_slow_new(symbolizer, settings.options);
    mp_visit_or_die(files.items, files.count, mp_slow_add, slow);
    mp_slow_finish(slow);
    mp_symbolizer_warn(symbolizer);
    FILE *out = mp_output_open(settings.output);
    if (settings.json)
        mp_json_print(mp_slow_json(slow), out);
    else
        mp_slow_text(out, slow);
    mp_output_close(out);
    mp_slow_free(slow);
    mp_symbolizer_free(symbolizer);
    return MP_EXIT_DONE;
}
