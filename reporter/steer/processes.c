#include "steer/processes.h"

#include "attach/images.h"
#include "cli/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { LOCK_PAUSE_US = 2000, LOCK_TRIES = 30 * 1000 };

struct seen {
    uint64_t image;
    UT_hash_handle hh;
};

struct round {
    mp_steering *steer;
    void *context;
    struct seen *seen;
    size_t steered;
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

/* Two commands must not change a state at once. flock() is taken: it shows that the process runs.
 */
static void await_turn(const struct mp_live *live)
{
    struct flock whole = {.l_type = F_WRLCK};
    for (int tries = 0; fcntl(live->fd, F_OFD_SETLK, &whole) && errno == EAGAIN; tries++) {
        if (tries == LOCK_TRIES)
            mp_die("another command has been steering process %u for a minute", mp_live_pid(live));
        usleep(LOCK_PAUSE_US);
    }
}

static void steer_one(struct mp_running_image *image, void *context)
{
    struct round *round = context;
    const struct mp_state *state = mp_state_of(&image->found);
    await_turn(&image->found.live);
    if (state->ending == MP_ENDING_DETACH)
        return;
    round->changed |= round->steer(round->context, &image->found, !is_new(round, state->image));
    round->steered++;
}

bool mp_steer_processes(char *path, mp_steering *steer, void *context)
{
    struct round round = {.steer = steer, .context = context};
    char *error = NULL;
    int refused = mp_each_running(path, steer_one, &round, &error);
    if (error)
        mp_die("%s", error);
    /* A child that was forked meanwhile may have copied its parent before the change. */
    for (int pass = 1; round.changed && pass < MP_MOST_PASSES; pass++) {
        round.changed = false;
        mp_each_running(path, steer_one, &round, NULL);
    }
    MP_FREE_TABLE(round.seen);
    if (!round.steered && !refused)
        mp_die("no process of %s is running here, or all have been detached; if one runs in a "
               "container, set MONITORPROF_STATE_DIR to the folder that holds its live state",
               path);
    return !refused;
}
