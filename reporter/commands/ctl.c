#include "attach/detach.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "commands.h"
#include "model/live_state.h"
#include "model/merge.h"

#include <errno.h>
#include <inttypes.h>

enum action { START, STOP, RESET, SNAPSHOT };
enum { MOST_PASSES = 8 };

static const struct mp_usage usage = {
    .operands = "FILE start|stop|reset|snapshot",
    .summary =
        "Steers the running processes of a dump, or of a folder of dumps, without signalling "
        "them. start and stop switch recording; reset forgets what was recorded so far; "
        "snapshot writes a dump of the run as it is now.",
    .examples = "  monitorprof ctl out.txt start\n"
                "  monitorprof ctl out.txt snapshot -o noon.txt\n",
    .options =
        (const struct argp_option[]){
            {"output", 'o', "FILE", 0, "Write the snapshot to FILE rather than stdout", 0}, {0}},
    .take = mp_take_text,
    .least = 2,
    .most = 2};

struct tally {
    size_t steered, refused, switched;
    bool quiet;
};

static void steer(const struct mp_dump_source *source, const struct mp_dump_entry *entry,
                  enum action action, struct tally *tally)
{
    struct mp_found_state state;
    int error = mp_find_state(source, entry, true, &state);
    /* The state of a process that has ended is gone. */
    if (error && error != -ENOENT && !tally->quiet) {
        mp_message("cannot steer process %" PRIu64 ": its live state %s", entry->pid,
                   mp_state_problem(entry, error));
        tally->refused++;
    }
    if (error)
        return;
    if (state.live.running && action == RESET)
        mp_live_reset(&state.live);
    else if (state.live.running)
        tally->switched += mp_live_set_recording(&state.live, action == START);
    tally->steered += state.live.running;
    mp_close_state(&state);
}

static void steer_all(char *const *path, enum action action, struct tally *tally)
{
    struct mp_inputs inputs = {.paths = path, .count = 1};
    mp_sources sources = {0};
    if (mp_sources_scan(&inputs, &sources))
        mp_die("%s", inputs.error);
    MP_EACH (source, sources)
        MP_EACH (entry, source->index.entries)
            if (entry->kind == MP_ENTRY_LIVE)
                steer(source, entry, action, tally);
    mp_sources_free(&sources);
    mp_inputs_release(&inputs);
}

int mp_command_ctl(int argc, char **argv)
{
    char *output = NULL;
    struct mp_operands operands = mp_parse_options(&usage, argc, argv, &output);
    if (!strcmp(operands.items[1], "detach"))
        return mp_detach(operands.items[0], true) ? MP_EXIT_DONE : MP_EXIT_BAD_INPUT;
    enum action action =
        mp_option_choice("ctl FILE", operands.items[1], "start|stop|reset|snapshot");
    if (action == SNAPSHOT) {
        mp_merge_or_die(operands.items, 1, output);
        return MP_EXIT_DONE;
    }
    if (output)
        mp_die("-o goes with snapshot only");

    struct tally tally = {0};
    /* A child that was forked meanwhile may have copied its parent's switch before it moved. */
    for (int pass = 0; pass == 0 || (tally.switched && pass < MOST_PASSES); pass++) {
        tally.switched = 0;
        tally.quiet = pass > 0;
        steer_all(operands.items, action, &tally);
    }
    if (!tally.steered && !tally.refused)
        mp_die("no process of %s is running here; if one runs in a container, set "
               "MONITORPROF_STATE_DIR to the folder that holds its live state",
               operands.items[0]);
    return tally.refused ? MP_EXIT_BAD_INPUT : MP_EXIT_DONE;
}
