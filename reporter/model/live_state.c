#include "model/live_state.h"

#include "base/compiler.h"
#include "base/guarded_open.h"
#include "base/text.h"
#include "common/status.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

enum { PLACES = 3 };

/* Each ends in a slash, or is "" or NULL. The caller frees them. */
static void list_places(const struct mp_dump_source *source, const char *state,
                        char *places[PLACES])
{
    const char *folder = getenv("MONITORPROF_STATE_DIR");
    places[0] = mp_sprintf("%.*s", (int)(mp_base_name(state) - state), state);
    places[1] = folder && *folder ? mp_sprintf("%s/", folder) : NULL;
    places[2] = mp_sprintf("%.*s", (int)(mp_base_name(source->path) - source->path), source->path);
}

static void die_of_lost_page(int number)
{
    (void)number;
    static const char message[] = "monitorprof: a live state was cut short while it was read\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(MP_EXIT_BAD_INPUT);
}

static int open_state(const struct mp_dump_source *source, const char *place, const char *name,
                      uint64_t image, bool writable, struct mp_found_state *state)
{
    if (source->by_foreign_link)
        return -MP_EFOREIGN;
    int folder = open(*place ? place : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -errno;
    struct mp_live_claim claim = {source->status, source->index.keys.items,
                                  source->index.keys.count};
    int error = mp_live_open(folder, name, image, &claim, writable, &state->live);
    if (error) {
        close(folder);
        return error;
    }
    signal(SIGBUS, die_of_lost_page);
    state->path = mp_sprintf("%s%s", place, name);
    return 0;
}

int mp_find_state(const struct mp_dump_source *source, const struct mp_dump_entry *entry,
                  bool writable, struct mp_found_state *state)
{
    if (!*entry->state)
        return -ENOENT;
    char *places[PLACES];
    list_places(source, entry->state, places);
    int error = -ENOENT;
    for (size_t i = 0; i < PLACES; i++) {
        int result = error && places[i] ? open_state(source, places[i], mp_base_name(entry->state),
                                                     entry->image, writable, state)
                                        : -ENOENT;
        if (result != -ENOENT)
            error = result;
        free(places[i]);
    }
    return error;
}

/*
 * Anyone can make a file of that name. Only root's processes change user, and only root can check.
 */
static bool is_lookalike(const struct mp_dump_source *source, DIR *folder, const char *name,
                         int error)
{
    struct stat file;
    if (fstatat(dirfd(folder), name, &file, AT_SYMLINK_NOFOLLOW) || error == -ENOKEY)
        return true;
    bool may_be_theirs = error == -EACCES && !source->status.st_uid && geteuid();
    return error != -MP_EFOREIGN && file.st_uid && file.st_uid != source->status.st_uid &&
           !may_be_theirs;
}

/* `attach` writes the line for those that it finds. */
static bool is_announced(const struct mp_dump_source *source, uint64_t image)
{
    MP_EACH (entry, source->index.entries)
        if (entry->kind == MP_ENTRY_LIVE && entry->image == image && source->index.states)
            return true;
    return false;
}

static void add_unannounced_in(struct mp_dump_source *source, const char *place, const char *prefix)
{
    DIR *folder = opendir(*place ? place : ".");
    for (struct dirent *file; folder && (file = readdir(folder));) {
        const char *rest = mp_after(file->d_name, prefix);
        uint64_t image = 0;
        if (!rest || !mp_parse_number(rest, 16, &image) || is_announced(source, image))
            continue;
        struct mp_found_state state = {0};
        int error = open_state(source, place, file->d_name, image, false, &state);
        if (error && is_lookalike(source, folder, file->d_name, error))
            continue;
        struct mp_dump_entry entry = {.kind = MP_ENTRY_LIVE, .line = 1, .image = image};
        entry.state = mp_sprintf("%s%s", place, file->d_name);
        if (!error) {
            entry.pid = mp_live_pid(&state.live);
            mp_close_state(&state);
        }
        entry.text =
            mp_sprintf("live image=0x%" PRIx64 " pid=%" PRIu64 " state=\"%s%" PRIx64 ".state\"\n",
                       image, entry.pid, prefix, image);
        *MP_PUSH(source->index.entries) = entry;
    }
    if (folder)
        closedir(folder);
}

void mp_add_unannounced(struct mp_dump_source *source)
{
    uint64_t run = source->index.run;
    const char *known = source->index.states;
    MP_EACH (entry, source->index.entries)
        if (!known && entry->kind == MP_ENTRY_LIVE && entry->state && *entry->state)
            known = entry->state;
    if (!known || !run)
        return;
    char *places[PLACES], prefix[48];
    snprintf(prefix, sizeof prefix, MP_UNANNOUNCED_PREFIX, run);
    list_places(source, known, places);
    /* The first that exists: a job's folder of dumps must not be listed once for each of them. */
    bool found = false;
    for (size_t i = 0; i < PLACES; i++) {
        if (!found && places[i] && (found = i == PLACES - 1 || !access(places[i], F_OK)))
            add_unannounced_in(source, places[i], prefix);
        free(places[i]);
    }
}

void mp_close_state(struct mp_found_state *state)
{
    close(state->live.folder);
    mp_live_close(&state->live);
    free(state->path);
}

static int write_to_file(void *file, const char *text, size_t length)
{
    return fwrite(text, 1, length, file) == length ? 0 : -ENOMEM;
}

char *mp_state_text(const struct mp_found_state *state)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    int error = out ? mp_live_write(&state->live, (struct mp_sink){write_to_file, out}) : -ENOMEM;
    if (error == -ENOMEM || fclose(out))
        mp_out_of_memory();
    if (error)
        free(text);
    return error ? NULL : text;
}

void mp_fold_state(const struct mp_dump_source *source, const struct mp_found_state *state,
                   const char *text)
{
    if (!source->spool && !source->facts.compressed)
        mp_live_fold(&state->live, text, source->path, &source->status);
}

const char *mp_state_problem(const struct mp_dump_entry *entry, int error)
{
    if (!*entry->state)
        return "was kept in its memory only";
    switch (error) {
    case -ENOENT:
        return "is gone, or on another machine; if it has moved, set MONITORPROF_STATE_DIR";
    case -EACCES:
        return "is not a private file of this user; run this as the user of the process";
    case -ENOKEY:
        return "is another user's, and not of this run";
    case -MP_EFOREIGN:
        return "is not opened on the word of another user's file or link; name the dump that the "
               "process itself wrote";
    case -EFBIG:
    case -EINVAL:
        return "is damaged, or from another release of measure.so";
    default:
        return "cannot be opened";
    }
}
