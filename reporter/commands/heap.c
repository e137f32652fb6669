#include "cli/messages.h"
#include "cli/options.h"
#include "cli/output.h"
#include "commands.h"
#include "heap/views.h"
#include "model/inputs.h"
#include "symbols/owners.h"
#include "symbols/sites.h"

enum { FORMAT = 0x100, SORT, STACKS, PID, RANK, SYSROOT, WRAPPERS, LIMIT = 'n', OUTPUT = 'o' };
enum { DEFAULT_ROWS = 6 };

struct settings {
    bool json;
    struct mp_heap_text_options text;
    const char *output, *sysroot;
    int64_t pid, rank; /* -1: any */
};

static void take(void *context, int key, char *value)
{
    struct settings *settings = context;
    switch (key) {
    case FORMAT:
        settings->json = mp_option_choice("--format", value, "text|json");
        break;
    case SORT:
        settings->text.order = mp_option_choice("--sort", value, MP_HEAP_MEASURE_CHOICES);
        break;
    case STACKS:
        settings->text.stacks = true;
        break;
    case PID:
        settings->pid = (int64_t)mp_option_number("--pid", value, 0, INT32_MAX);
        break;
    case RANK:
        settings->rank = (int64_t)mp_option_number("--rank", value, 0, INT32_MAX);
        break;
    case LIMIT:
        settings->text.most = mp_option_number("--limit", value, 0, UINT32_MAX);
        settings->text.adds_leaders = false;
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
    .summary = "Shows which lines allocate memory, which held it at the peak, and which still do.",
    .examples = "  monitorprof heap out.txt\n"
                "  monitorprof heap out.txt --sort live --stacks\n"
                "  monitorprof heap out.txt --wrappers 'pool_*' --format json\n",
    .options =
        (const struct argp_option[]){
            {"format", FORMAT, "text|json", 0, "How to write the result", 0},
            {"output", OUTPUT, "FILE", 0, "Write there, not to stdout", 0},
            {"sort", SORT, "KEY", 0, "One of " MP_HEAP_MEASURE_CHOICES, 0},
            {"stacks", STACKS, NULL, 0, "Show whole stacks in text", 0},
            {"limit", LIMIT, "N", 0, "Rows of each table (6 in text, all in JSON; 0 for all)", 0},
            {"sysroot", SYSROOT, "DIR", 0, "Look below DIR for binaries and debug files", 0},
            MP_WRAPPERS_OPTION(WRAPPERS),
            {NULL, 0, NULL, 0, "Filters:", 1},
            {"pid", PID, "PID", 0, "Only this process", 0},
            {"rank", RANK, "RANK", 0, "Only this rank's processes", 0},
            {0}},
    .take = take,
    .least = 1,
    .most = -1};

struct gathering {
    const struct settings *settings;
    struct mp_heap *heap;
};

static void gather(void *context, const struct mp_section *section)
{
    const struct gathering *gathering = context;
    const struct settings *settings = gathering->settings;
    if ((settings->pid < 0 || section->pid == (uint64_t)settings->pid) &&
        (settings->rank < 0 || section->rank == settings->rank))
        mp_heap_add(gathering->heap, section);
}

int mp_command_heap(int argc, char **argv)
{
    struct settings settings = {
        .text = {.most = DEFAULT_ROWS, .adds_leaders = true}, .pid = -1, .rank = -1};
    struct mp_operands files = mp_parse_options(&usage, argc, argv, &settings);
    struct mp_symbolizer *symbolizer = mp_symbolizer_new(settings.sysroot);
    struct mp_heap *heap = mp_heap_new(symbolizer, (struct mp_heap_options){0});
    mp_visit_or_die(files.items, files.count, gather, &(struct gathering){&settings, heap});
    mp_heap_finish(heap);
    if (settings.text.order != MP_HEAP_PEAK)
        mp_heap_sort(heap, settings.text.order);
    if (!heap->processes.count && (settings.pid >= 0 || settings.rank >= 0))
        mp_warn("no process has that pid or rank; without the filter they are listed");
    mp_symbolizer_warn(symbolizer);
    FILE *out = mp_output_open(settings.output);
    bool has_limit = !settings.text.adds_leaders;
    if (settings.json)
        mp_json_print(mp_heap_json(heap, has_limit ? settings.text.most : 0), out);
    else
        mp_heap_text(out, heap, &settings.text);
    mp_output_close(out);
    mp_heap_free(heap);
    mp_symbolizer_free(symbolizer);
    return MP_EXIT_DONE;
}
