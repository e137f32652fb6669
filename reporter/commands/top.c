#include "cli/messages.h"
#include "cli/options.h"
#include "commands.h"
#include "symbols/owners.h"
#include "top/watch.h"

#include <time.h>
#include <unistd.h>

enum { FORMAT = 0x100, ONCE, SORT, SYSROOT, WRAPPERS, INTERVAL = 'd' };

#define DEFAULT_INTERVAL_NS 1e9
#define SHORTEST_INTERVAL_NS 10e6
#define LONGEST_INTERVAL_NS 3600e9
/* Long enough for a deadlock that had just formed to be recognised. */
#define FIRST_WINDOW_NS (2.5 * MP_SETTLED_NS)

struct settings {
    bool json, once;
    enum mp_top_sort sort;
    double interval_ns; /* 0 if not given */
    const char *sysroot;
};

static double read_interval(const char *value)
{
    double ns = mp_option_duration("--interval", value, 1e9);
    if (ns < SHORTEST_INTERVAL_NS || ns > LONGEST_INTERVAL_NS)
        mp_die("--interval takes a time from 10ms to 1h, not '%s'", value);
    return ns;
}

static void take(void *context, int key, char *value)
{
    struct settings *settings = context;
    if (key == FORMAT)
        settings->json = mp_option_choice("--format", value, "text|json");
    else if (key == ONCE)
        settings->once = true;
    else if (key == SORT)
        settings->sort = mp_option_choice("--sort", value, MP_SORT_CHOICES);
    else if (key == INTERVAL)
        settings->interval_ns = read_interval(value);
    else if (key == WRAPPERS)
        mp_name_wrappers(value);
    else
        settings->sysroot = mp_option_folder("--sysroot", value);
}

static const struct mp_usage usage = {
    .operands = "FILE",
    .summary =
        "Watches a running program: rates, recent percentiles, the heap, calls in flight and "
        "deadlocks. FILE is its MONITORPROF_OUTPUT.",
    .examples = "  monitorprof top out.txt\n"
                "  monitorprof top --once --format json out.txt\n",
    .options =
        (const struct argp_option[]){
            {"once", ONCE, NULL, 0, "Print one snapshot (implied by JSON, or without a terminal)",
             0},
            {"format", FORMAT, "text|json", 0, "How to write the snapshot", 0},
            {"interval", INTERVAL, "TIME", 0, "Between snapshots (1s; with --once, 250ms)", 0},
            {"sort", SORT, "KEY", 0, "One of " MP_SORT_CHOICES, 0},
            {"sysroot", SYSROOT, "DIR", 0, "Look below DIR for binaries and debug files", 0},
            MP_WRAPPERS_OPTION(WRAPPERS),
            {0}},
    .take = take,
    .least = 1,
    .most = 1};

static void refresh_or_die(struct mp_watch *watch)
{
    if (mp_watch_refresh(watch))
        mp_die("%s", watch->error);
}

static void sleep_ns(uint64_t ns)
{
    nanosleep(&(struct timespec){.tv_sec = ns / 1000000000, .tv_nsec = ns % 1000000000}, NULL);
}

static void print_snapshot(const struct mp_watch *watch, const struct settings *settings)
{
    MP_EACH (warning, watch->warnings)
        mp_warn("%s", *warning);
    if (settings->json)
        mp_json_print(mp_watch_json(watch), stdout);
    else
        mp_watch_text(stdout, watch, settings->sort, 0);
}

int mp_command_top(int argc, char **argv)
{
    struct settings settings = {0};
    char *path = mp_parse_options(&usage, argc, argv, &settings).items[0];
    if (!strcmp(path, "-"))
        mp_die("top reads its file again and again, so it cannot read standard input");
    bool once = settings.once || settings.json || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO);

    struct mp_watch watch = {.path = path, .symbolizer = mp_symbolizer_new(settings.sysroot)};
    refresh_or_die(&watch);
    if (watch.running) {
        sleep_ns(once && settings.interval_ns > 0 ? settings.interval_ns : FIRST_WINDOW_NS);
        refresh_or_die(&watch);
    }
    if (once)
        print_snapshot(&watch, &settings);
    else if (mp_watch_on_screen(&watch, settings.sort,
                                settings.interval_ns > 0 ? settings.interval_ns
                                                         : DEFAULT_INTERVAL_NS))
        mp_die("%s", watch.error);
    mp_watch_release(&watch);
    mp_symbolizer_free(watch.symbolizer);
    return MP_EXIT_DONE;
}
