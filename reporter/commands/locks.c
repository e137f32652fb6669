#include "blame/views.h"
#include "cli/options.h"
#include "cli/output.h"
#include "commands.h"
#include "model/inputs.h"
#include "report/barriers.h"
#include "symbols/owners.h"
#include "symbols/sites.h"

enum { FORMAT = 0x100, BY, SYSROOT, WRAPPERS, LIMIT = 'n', OUTPUT = 'o' };

struct settings {
    bool json;
    struct mp_locks_options options;
    size_t most;
    const char *output, *sysroot;
};

static void take(void *context, int key, char *value)
{
    struct settings *settings = context;
    if (key == FORMAT)
        settings->json = mp_option_choice("--format", value, "text|json");
    else if (key == BY)
        settings->options.by_site = mp_option_choice("--by", value, "lock|site");
    else if (key == LIMIT)
        settings->most = mp_option_number("--limit", value, 0, UINT32_MAX);
    else if (key == WRAPPERS)
        mp_name_wrappers(value);
    else
        *(key == OUTPUT ? &settings->output : &settings->sysroot) = value;
}

static const struct mp_usage usage = {
    .operands = "FILE...",
    .summary = "Shows which locks threads waited for, and which call sites held them meanwhile.",
    .examples = "  monitorprof locks out.txt\n"
                "  monitorprof locks --by site out.txt\n",
    .options =
        (const struct argp_option[]){
            {"format", FORMAT, "text|json", 0, "How to write the result", 0},
            {"by", BY, "lock|site", 0, "With site, join the locks that have one origin", 0},
            {"limit", LIMIT, "N", 0, "Rows of each text table (default 15; 0 for all)", 0},
            {"output", OUTPUT, "FILE", 0, "Write there, not to stdout", 0},
            {"sysroot", SYSROOT, "DIR", 0, "Look below DIR for binaries and debug files", 0},
            MP_WRAPPERS_OPTION(WRAPPERS),
            {0}},
    .take = take,
    .least = 1,
    .most = -1};

struct gathering {
    struct mp_locks *locks;
    struct mp_barriers *barriers;
};

static void gather(void *context, const struct mp_section *section)
{
    const struct gathering *gathering = context;
    mp_locks_add(gathering->locks, section);
    mp_barriers_add(gathering->barriers, section);
}

int mp_command_locks(int argc, char **argv)
{
    struct settings settings = {.most = 15};
    struct mp_operands files = mp_parse_options(&usage, argc, argv, &settings);
    struct mp_symbolizer *symbolizer =
        mp_symbolizer_new(mp_option_folder("--sysroot", settings.sysroot));
    struct mp_locks *locks = mp_locks_new(symbolizer, settings.options);
    struct mp_barriers *barriers = mp_barriers_new(symbolizer);
    mp_visit_or_die(files.items, files.count, gather, &(struct gathering){locks, barriers});
    mp_barriers_finish(barriers);
    mp_locks_finish(locks);
    mp_symbolizer_warn(symbolizer);
    FILE *out = mp_output_open(settings.output);
    if (settings.json) {
        mp_json_print(mp_barriers_json(mp_locks_json(locks), barriers), out);
    } else {
        mp_locks_text(out, locks, settings.most);
        mp_barriers_text(out, barriers, settings.most);
    }
    mp_output_close(out);
    mp_barriers_free(barriers);
    mp_locks_free(locks);
    mp_symbolizer_free(symbolizer);
    return MP_EXIT_DONE;
}
