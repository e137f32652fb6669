#include "steer/processes.h"

#include "cli/messages.h"

#include <errno.h>
#include <inttypes.h>

enum { MOST_PASSES = 8 };

struct seen {
    uint64_t image;
    UT_hash_handle hh;
};

struct round {
    mp_steering *steer;
    void *context;
    struct seen *seen;
    size_t steered, refused;
    bool changed;
};

static bool is_new(struct round *round, uint64_t image)
{
    struct seen *seen;
    HASH_FIND(hh, round->seen, &image, sizeof image, seen);
    if (seen)
        return false;
    seen = mp_allocate(1, sizeof *seen);
    seen->image = image;
    HASH_ADD(hh, round->seen, image, sizeof image, seen);
    return true;
}

static void steer_one(struct round *round, const struct mp_dump_source *source,
                      const struct mp_dump_entry *entry)
{
    struct mp_found_state state;
    int error = mp_find_state(source, entry, true, &state);
    /* The state of a process that has ended is gone. */
    if (error && error != -ENOENT && is_new(round, entry->image)) {
        mp_message("cannot steer process %" PRIu64 ": its live state %s", entry->pid,
                   mp_state_problem(entry, error));
        round->refused++;
    }
    if (error)
        return;
    if (state.live.running) {
        round->changed |= round->steer(round->context, &state, !is_new(round, entry->image));
        round->steered++;
    }
    mp_close_state(&state);
}

static void steer_all(struct round *round, char *path)
{
    struct mp_inputs inputs = {.paths = &path, .count = 1};
    mp_sources sources = {0};
    if (mp_sources_scan(&inputs, &sources))
        mp_die("%s", inputs.error);
    MP_EACH (source, sources)
        MP_EACH (entry, source->index.entries)
            if (entry->kind == MP_ENTRY_LIVE)
                steer_one(round, source, entry);
    mp_sources_free(&sources);
    mp_inputs_release(&inputs);
}

bool mp_steer_processes(char *path, mp_steering *steer, void *context)
{
    struct round round = {.steer = steer, .context = context, .changed = true};
    /* A child that was forked meanwhile may have copied its parent before the change. */
    for (int pass = 0; round.changed && pass < MOST_PASSES; pass++) {
        round.changed = false;
        steer_all(&round, path);
    }
    MP_FREE_TABLE(round.seen);
    if (!round.steered && !round.refused)
        mp_die("no process of %s is running here; if one runs in a container, set "
               "MONITORPROF_STATE_DIR to the folder that holds its live state",
               path);
    return !round.refused;
}
