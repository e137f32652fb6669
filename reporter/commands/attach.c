#include "attach/attach.h"
#include "attach/detach.h"
#include "attach/visit.h"
#include "attach/warnings.h"
#include "base/compiler.h"
#include "cli/clock.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "commands.h"
#include "launch/warm_up.h"
#include "model/filter.h"
#include "model/sources.h"
#include "patterns/set_files.h"
#include "recording/conclusion.h"
#include "recording/options.h"
#include "remote/procfs.h"

#include <limits.h>
#include <signal.h>
#include <strings.h>
#include <unistd.h>

enum { FOR = MP_FIRST_OWN_OPTION, STAY, DESCENDANTS, DESPITE_SECCOMP };

static const double look_every_ns = 50e6, read_dump_every_ns = 500e6;

struct settings {
    struct mp_recording recording;
    struct mp_attachment attachment;
    mp_pids left_out; /* descendants */
    double duration_ns;
    bool stays;
};

static void take(void *context, int key, char *value)
{
    struct settings *settings = context;
    if (key == FOR)
        settings->duration_ns = mp_option_duration("--for", value, 1e9);
    else if (key == STAY)
        settings->stays = true;
    else if (key == DESCENDANTS)
        settings->attachment.with_descendants = true;
    else if (key == DESPITE_SECCOMP)
        mp_despite_seccomp = true;
    else
        mp_take_recording_option(&settings->recording, key, value);
}

static const struct mp_usage usage = {
    .operands = "PID",
    .summary = "Records a running process until TIME is up, Ctrl-C, or its end; then restores it "
               "and prints the report.",
    .examples = "  monitorprof attach 4107 --for 10s\n"
                "  monitorprof attach 4107 -f '@io,CommitTransaction' --descendants\n"
                "  monitorprof attach 4107 --stay -o live.txt; monitorprof top live.txt\n",
    .options =
        (const struct argp_option[]){
            MP_RECORDING_OPTIONS,
            {"for", FOR, "TIME", 0, "Detach after this long", 0},
            {"stay", STAY, NULL, 0, "Return at once; record until 'monitorprof ctl FILE detach'",
             0},
            {"descendants", DESCENDANTS, NULL, 0, "Attach to its running descendants too", 0},
            {"despite-seccomp", DESPITE_SECCOMP, NULL, 0,
             "Go on though it has a seccomp filter, which must not kill for unknown calls", 0},
            {0}},
    .take = take,
    .least = 1,
    .most = 1};

/* The process has an environment of its own, so the settings in ours go with the options. */
static mp_strings gather_variables(const struct mp_recording *recording)
{
    static const char *const names[] = {"FUNCTIONS", "EVENTS",     "SAMPLE", "SLOW",
                                        "DEPTH",     "TRACE",      "START",  "CLOCK",
                                        "CACHE_DIR", "LOCK_ORDER", "HEAP"};
    mp_strings variables = {0};
    for (size_t i = 0; i < MP_COUNT(names); i++) {
        const char *value = mp_recording_setting(recording, names[i]);
        /* A running service is the last place to pay for timing every call, unasked. */
        if ((!value || !value[strspn(value, " \t\r\n")]) && !strcmp(names[i], "SAMPLE"))
            value = "auto";
        /* Nor can it be asked to read our files. */
        if (value && !strcmp(names[i], "FUNCTIONS") && mp_names_set_file(value))
            value = mp_check_patterns("MONITORPROF_FUNCTIONS", value);
        if (value)
            *MP_PUSH(variables) = mp_sprintf("MONITORPROF_%s=%s", names[i], value);
    }
    return variables;
}

enum fate { GOES_ON, DETACHED, REPLACED };

/* A dump that cannot be read may only have been moved. */
static enum fate fate_of(const struct mp_attachment *attachment)
{
    struct mp_inputs inputs = {.paths = &attachment->dump, .count = 1};
    mp_sources sources = {0};
    enum fate fate = GOES_ON;
    if (!mp_sources_scan(&inputs, &sources) && sources.count) {
        const struct mp_dump_index *index = &sources.items->index;
        MP_EACH (entry, index->entries)
            fate = entry->detached ? DETACHED : fate;
        fate = index->run && index->run != attachment->run ? REPLACED : fate;
    }
    mp_sources_free(&sources);
    mp_inputs_release(&inputs);
    return fate;
}

static void await_end(const struct settings *settings, const sigset_t *endings, uint64_t started)
{
    const int rest_per_read = 50;
    double now_ns = mp_now_ns(), deadline_ns = now_ns + settings->duration_ns;
    double read_due_ns = now_ns + read_dump_every_ns;
    while (mp_start_time(settings->attachment.pid) == started &&
           (now_ns = mp_now_ns()) < deadline_ns) {
        struct timespec pause = {0, (long)MP_MIN(deadline_ns - now_ns, look_every_ns)};
        if (sigtimedwait(endings, NULL, &pause) > 0)
            return;
        if ((now_ns = mp_now_ns()) < read_due_ns)
            continue;
        if (fate_of(&settings->attachment) != GOES_ON)
            return;
        read_due_ns = now_ns + MP_MAX(read_dump_every_ns, rest_per_read * (mp_now_ns() - now_ns));
    }
}

static void announce(const struct settings *settings, const char *before, const char *after)
{
    const struct mp_attachment *attachment = &settings->attachment;
    mp_message("recording process %d%s%s%s", attachment->pid, before, attachment->dump, after);
    mp_warn_of_gaps(attachment->dump, &settings->left_out);
}

static int record_and_report(const struct settings *settings, const sigset_t *endings,
                             uint64_t started)
{
    const struct mp_attachment *attachment = &settings->attachment;
    if (!settings->recording.quiet)
        announce(settings, " in ", "; Ctrl-C ends it");
    await_end(settings, endings, started);
    bool detached = mp_detach(attachment->dump, attachment->run);
    if (fate_of(attachment) == REPLACED) {
        mp_message("%s now holds another recording, so there is no report of this one",
                   attachment->dump);
        return MP_EXIT_BAD_INPUT;
    }
    /* Reading also recovers what a killed process has left. */
    mp_strings dumps = {(char **)&attachment->dump, 1, 1};
    if (!mp_conclude(&(struct mp_conclusion){.dumps = &dumps,
                                             .sysroot = attachment->root,
                                             .out = settings->recording.quiet ? NULL : stdout}))
        mp_warn("nothing was recorded in %s", attachment->dump);
    return detached ? MP_EXIT_DONE : MP_EXIT_BAD_INPUT;
}

int mp_command_attach(int argc, char **argv)
{
    struct settings settings = {.duration_ns = INFINITY};
    struct mp_operands operands = mp_parse_options(&usage, argc, argv, &settings);
    if (settings.stays && isfinite(settings.duration_ns))
        mp_die("--for and --stay do not go together");
    mp_strings variables = gather_variables(&settings.recording);
    const char *start = mp_recording_setting(&settings.recording, "START");
    struct mp_attachment *attachment = &settings.attachment;
    attachment->pid = (int)mp_option_number("PID", operands.items[0], 1, INT_MAX);
    attachment->output = mp_recording_output(&settings.recording);
    attachment->variables = &variables;
    attachment->starts_paused = start && strcasestr(start, "paused");

    /* One that comes while attaching is acted on after it. */
    sigset_t endings;
    sigemptyset(&endings);
    for (const int *number = (const int[]){SIGINT, SIGTERM, SIGHUP, SIGQUIT, 0}; *number; number++)
        sigaddset(&endings, *number);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    /* A reader that has left must not keep us from detaching. */
    signal(SIGPIPE, SIG_IGN);
    uint64_t started = mp_start_time(attachment->pid);
    if (!attachment->with_descendants && !settings.recording.quiet)
        settings.left_out = mp_other_descendants_of(attachment->pid);
    int warm = mp_warm_up_perf_events();
    if (warm >= 0)
        *MP_PUSH(variables) = mp_perf_holder_setting();
    mp_attach(attachment);
    int status = MP_EXIT_DONE;
    if (!settings.stays)
        status = record_and_report(&settings, &endings, started);
    else if (!settings.recording.quiet)
        announce(&settings, " until 'monitorprof ctl ", " detach'");
    if (warm >= 0)
        close(warm);
    free(attachment->dump);
    free(attachment->root);
    free(settings.left_out.items);
    mp_strings_free(&variables);
    mp_strings_free(&settings.recording.variables);
    return status;
}
