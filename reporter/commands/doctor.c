#include "attach/claim.h"
#include "attach/visit.h"
#include "attach/warnings.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "commands.h"
#include "common/terminal.h"
#include "common/text.h"
#include "common/units.h"
#include "launch/launch.h"
#include "launch/obstacles.h"
#include "model/inputs.h"
#include "stat/reasons.h"

#include <monitorprof/counters.h>
#include <monitorprof/events.h>

#include <errno.h>
#include <limits.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { TOPIC_WIDTH = 20, LEAST_STATE_ROOM = 32 << 20 };

static const struct mp_usage usage = {
    .operands = "[PROGRAM|PID]",
    .summary = "Checks the clock, the probe's cost, the room for live state and the counters; and, "
               "given a PROGRAM, whether it can be profiled, or given a PID, whether it can be "
               "attached to.",
    .examples = "  monitorprof doctor\n"
                "  monitorprof doctor ./prog\n"
                "  monitorprof doctor 4107\n",
    .most = 1};

__attribute__((format(printf, 3, 4))) static void say(bool good, const char *topic,
                                                      const char *format, ...)
{
    char *text = MP_FORMATTED(format);
    fputs(mp_style(stdout, good ? MP_PLAIN : MP_YELLOW), stdout);
    mp_print_wrapped(stdout, TOPIC_WIDTH, "%-7s %-11s %s", good ? "ok" : "problem", topic, text);
    fputs(mp_style(stdout, MP_PLAIN), stdout);
    free(text);
}

static void describe_trial(void *seen, const struct mp_section *section)
{
    if (section->end == MP_END_LOST || *(bool *)seen)
        return;
    *(bool *)seen = true;
    if (!strcmp(section->clock.source, "monotonic"))
        say(false, "clock",
            "no stable cycle counter, so calls are timed with clock_gettime, which costs more");
    else
        say(true, "clock", "%s at %.3f MHz", section->clock.source,
            (double)section->clock.hz / 1e6);
    say(true, "probe", "an empty call reads as %s; measuring adds %s to a call",
        mp_show_ns(mp_section_ns(section, (double)section->clock.probe)).text,
        mp_show_ns(mp_section_ns(section, (double)section->clock.cost)).text);
    for (const struct mp_dump_remark *note = section->notes; note; note = note->next)
        say(false, note->subject, "%s", note->text);
}

/* The figures are measure.so's own, from a run of this program under it. */
static void check_measure(void)
{
    char *measure = mp_find_measure();
    const char *folder = getenv("TMPDIR");
    char *dump = mp_sprintf("%s/monitorprof-doctor-XXXXXX", folder && *folder ? folder : P_tmpdir);
    int fd = mkstemp(dump);
    if (fd < 0)
        mp_die("cannot create %s: %s", dump, strerror(errno));
    close(fd);
    char *output = mp_sprintf("MONITORPROF_OUTPUT=%s", dump);
    struct mp_launch launch = {
        .command = (char *[]){"/proc/self/exe", "--version", NULL},
        .measure = measure,
        .settings =
            (char *[]){output, "MONITORPROF_FUNCTIONS=", "MONITORPROF_EVENTS=",
                       "MONITORPROF_SAMPLE=", "MONITORPROF_TRACE=", "MONITORPROF_START=", NULL},
        .silent = true};
    struct mp_outcome outcome;
    bool seen = false;
    struct mp_inputs inputs = {
        .paths = &dump, .count = 1, .visit = describe_trial, .context = &seen};
    bool ran = !mp_launch(&launch, &outcome) && !outcome.status && !mp_inputs_read(&inputs) && seen;
    say(ran, "measure.so", "%s%s", measure, ran ? "" : " recorded nothing in a trial run");
    unlink(dump);
    mp_inputs_release(&inputs);
    free(output);
    free(dump);
    free(measure);
}

static void check_state_folder(void)
{
    const char *folder = getenv("MONITORPROF_STATE_DIR");
    folder = folder && *folder ? folder : "/dev/shm";
    struct statvfs device;
    if (access(folder, W_OK | X_OK) || statvfs(folder, &device)) {
        say(false, "live state", "%s: %s; set MONITORPROF_STATE_DIR to a folder on a tmpfs", folder,
            strerror(errno));
        return;
    }
    double room = (double)device.f_bavail * (double)device.f_frsize;
    say(room >= LEAST_STATE_ROOM, "live state", "%s has %s free", folder, mp_show_bytes(room).text);
}

static void check_counters(void)
{
    struct mp_error err;
    if (mp_event_check("page-faults", &err) || mp_event_check("context-switches", &err))
        say(false, "sw events", "%s", err.message);
    else
        say(true, "sw events", "software events can be counted, in the kernel too");

    struct mp_counters_opts opts = {.size = sizeof opts, .events = "instructions"};
    struct mp_counters *set;
    if (mp_counters_open(&opts, &set, &err) || mp_counters_start(set, &err)) {
        say(false, "hw counters", "%s", mp_reason_text(err.message));
    } else {
        bool quick = mp_counters_reads_in_user_space(set);
        mp_counters_stop(set, NULL);
        say(true, "hw counters", "%d at once, read %s a system call", mp_hardware_counters(),
            quick ? "without" : "with");
    }
    mp_counters_close(set);
}

static void check_program(const char *path)
{
    char *obstacle = mp_find_obstacle_or_limit(path);
    if (obstacle)
        say(false, "program", "%s", obstacle);
    else
        say(true, "program", "%s can be profiled", path);
    free(obstacle);
}

static void check_process(int pid)
{
    char *refusal = mp_find_refusal(pid);
    mp_pids descendants = mp_other_descendants_of(pid);
    if (refusal)
        say(false, "process", "cannot attach to %d: %s", pid, refusal);
    else
        say(true, "process", "%d can be attached to%s", pid,
            descendants.count ? "; --descendants takes in the children that it has" : "");
    free(descendants.items);
    struct mp_claim claim = mp_claim_of(pid);
    if (claim.is_detaching)
        say(false, "detach",
            "it has not been restored yet; repeat 'monitorprof ctl FILE detach' on %s", claim.dump);
    free(claim.dump);
    free(refusal);
}

int mp_command_doctor(int argc, char **argv)
{
    struct mp_operands program = mp_parse_options(&usage, argc, argv, NULL);
    char *path = program.count ? mp_find_program(program.items[0]) : NULL;
    const char *word = program.count ? program.items[0] : "";
    bool is_missing = program.count && !path && access(word, F_OK);
    bool is_pid = is_missing && *word && !word[strspn(word, "0123456789")];
    int pid = is_pid ? (int)mp_option_number("PID", word, 1, INT_MAX) : 0;
    if (is_missing && !is_pid)
        mp_die("no such program: %s", program.items[0]);
    check_measure();
    check_state_folder();
    check_counters();
    if (is_pid)
        check_process(pid);
    else if (program.count)
        check_program(path ? path : program.items[0]);
    free(path);
    return MP_EXIT_DONE;
}
