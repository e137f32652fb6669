#include "attach/detach.h"
#include "attach/visit.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "commands.h"
#include "model/merge.h"
#include "steer/functions.h"
#include "steer/processes.h"
#include "steer/settings.h"

#include <unistd.h>

/* In the order of ACTIONS. */
enum action { START, STOP, RESET, SNAPSHOT, ADD, REMOVE, SET, DETACH };
#define ACTIONS "start|stop|reset|snapshot|add|remove|set|detach"

enum { DESPITE_SECCOMP = 0x100 };

struct settings {
    const char *output, *functions;
};

static void take(void *context, int key, char *value)
{
    struct settings *settings = context;
    if (key == DESPITE_SECCOMP)
        mp_despite_seccomp = true;
    else
        *(key == 'f' ? &settings->functions : &settings->output) = value;
}

static const struct mp_usage usage = {
    .operands = "FILE " ACTIONS " [ARGUMENT...]",
    .summary =
        "Steers the running processes of a dump, or of a folder of dumps. start and stop switch "
        "recording; reset forgets what was recorded so far; snapshot writes a dump of the run as "
        "it is now. add PATTERNS and remove PATTERNS change which functions are measured, and set "
        "NAME=VALUE... changes sample and slow. detach ends the recording and restores the "
        "programs.",
    .examples = "  monitorprof ctl out.txt start\n"
                "  monitorprof ctl out.txt add @lock\n"
                "  monitorprof ctl out.txt set sample=100 slow=2ms\n"
                "  monitorprof ctl out.txt set sample=1000 -f @alloc\n"
                "  monitorprof ctl out.txt snapshot -o noon.txt\n",
    .options =
        (const struct argp_option[]){
            {"output", 'o', "FILE", 0, "Write the snapshot to FILE rather than stdout", 0},
            {"functions", 'f', "PATTERNS", 0, "Set sample for these functions alone", 0},
            {"despite-seccomp", DESPITE_SECCOMP, NULL, 0, "For add and detach, as for attach", 0},
            {0}},
    .take = take,
    .least = 2,
    .most = -1};

static bool switch_recording(void *action, struct mp_found_state *state, bool again)
{
    (void)again;
    return mp_live_set_recording(&state->live, *(enum action *)action == START);
}

static bool reset(void *unused, struct mp_found_state *state, bool again)
{
    (void)unused, (void)again;
    mp_live_reset(&state->live);
    return false;
}

static bool carry_out(enum action action, char *path, struct mp_operands rest,
                      struct settings settings)
{
    switch (action) {
    case SNAPSHOT:
        mp_merge_or_die(&path, 1, settings.output);
        return true;
    case ADD:
    case REMOVE:
        return mp_steer_functions(path, rest, action == ADD);
    case SET:
        return mp_steer_settings(path, rest, settings.functions);
    case DETACH:
        return mp_detach(path, 0);
    case RESET:
        return mp_steer_processes(path, reset, NULL);
    default:
        return mp_steer_processes(path, switch_recording, &action);
    }
}

int mp_command_ctl(int argc, char **argv)
{
    struct settings settings = {0};
    struct mp_operands operands = mp_parse_options(&usage, argc, argv, &settings);
    if (access(operands.items[0], F_OK) && !access(operands.items[1], F_OK))
        mp_die("the file comes first: 'monitorprof ctl FILE ACTION'");
    enum action action = mp_option_choice("ctl FILE", operands.items[1], ACTIONS);
    struct mp_operands rest = {operands.items + 2, operands.count - 2};
    if (settings.functions && action != SET)
        mp_die("-f goes with set only; add and remove take their patterns without it");
    if (settings.output && action != SNAPSHOT)
        mp_die("-o goes with snapshot only");
    if (rest.count && action != ADD && action != REMOVE && action != SET)
        mp_die("nothing may follow %s, not '%s'", operands.items[1], rest.items[0]);
    return carry_out(action, operands.items[0], rest, settings) ? MP_EXIT_DONE : MP_EXIT_BAD_INPUT;
}
