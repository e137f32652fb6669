/* The running processes of a dump. */
#pragma once

#include "model/live_state.h"
#include "profile/state.h"

/* Over all of them, since some may fork meanwhile. */
enum { MP_MOST_PASSES = 16 };

struct mp_running_image {
    const struct mp_dump_source *source;
    struct mp_found_state found; /* writable */
};

static inline struct mp_state *mp_state_of(const struct mp_found_state *found)
{
    return (struct mp_state *)found->live.base;
}

/*
 * Visits those of a file or folder. Returns how many states could not be opened, or -1 if it is no
 * dump. With `error`, there is a message for each of the former, and that is set for the latter.
 */
int mp_each_running(const char *path, void (*visit)(struct mp_running_image *image, void *context),
                    void *context, char **error);

/* The id by which we know its process, in whatever namespace that is; 0 if none can be found. */
int mp_pid_of(const struct mp_found_state *found);
/* Why none can, for the caller to free. */
char *mp_explain_no_pid(const struct mp_found_state *found);

/* Waits a moment for that. A process that is ending cannot be visited, and needs nothing more. */
bool mp_lets_go_of_state(const struct mp_found_state *found);
