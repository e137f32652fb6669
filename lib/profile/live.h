/* The live state of a process, seen from outside it. Never stops, signals or slows the process. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/*
 * A process that may not write to its run's dump renames its state, so that readers find it by
 * the run: this, then the image in hexadecimal, then ".state".
 */
#define MP_UNANNOUNCED_PREFIX "monitorprof-run-%lx-"

/* Where a section's text goes. Returns 0, or a negative errno that ends the writing. */
struct mp_sink {
    int (*write)(void *context, const char *text, size_t length);
    void *context;
};

struct mp_live {
    char *base;
    size_t size;
    int fd;
    int folder; /* the caller's descriptor, so that what is removed is what was read */
    char name[NAME_MAX + 1];
    bool running; /* false once the process has ended, however it did */
    bool is_kept; /* though it has ended: a child of its parent may yet go on with the state */
};

/* The dump that names a state. docs/users.md says which states it may lead to. */
struct mp_live_claim {
    struct stat dump;
    const uint64_t *keys; /* of its `live` lines */
    size_t key_count;
};

/*
 * Opens the state file `name` in an open folder. Without a claim it must be this user's own, for
 * root too. Release it with mp_live_close(). Returns 0, or:
 *   -ENOENT       it is gone
 *   -EACCES       it is not a private file of this user (with a claim, root may open anyone's)
 *   -EINVAL       it is not the state of `image` in this release's layout
 *   -ENOKEY       it is another user's, and not of the dump's run
 *   -MP_EFOREIGN  the dump is another user's, and not the one that the process wrote to
 */
int mp_live_open(int folder, const char *name, uint64_t image, const struct mp_live_claim *claim,
                 bool writable, struct mp_live *live);
void mp_live_close(struct mp_live *live);

uint32_t mp_live_pid(const struct mp_live *live);

/* Whether a process of this user is using the state file, whichever release made it. */
bool mp_live_is_running(int folder, const char *name);

/* Writes the state as one section of a dump. Returns 0, -EFBIG or the sink's error. */
int mp_live_write(const struct mp_live *live, struct mp_sink sink);

/*
 * For a process that has ended: these append its section to the dump and remove the state file, or
 * return false with both as they were. The first is given the section, and the dump as it was
 * found; the second goes by the path in the state.
 */
bool mp_live_fold(const struct mp_live *live, const char *section, const char *dump_path,
                  const struct stat *dump_status);
bool mp_live_fold_unasked(const struct mp_live *live, uint64_t image);

struct mp_state;
void mp_state_set_paused(struct mp_state *state, bool paused);

/* These need a writable state. Calls in flight across a switch do no harm. */
bool mp_live_set_recording(struct mp_live *live, bool recording); /* whether that changed */
void mp_live_reset(struct mp_live *live);
