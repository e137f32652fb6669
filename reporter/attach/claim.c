#include "attach/claim.h"

#include "base/guarded_open.h"
#include "base/text.h"
#include "profile/state.h"
#include "remote/procfs.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static bool runs_measure(const mp_mappings *mappings)
{
    MP_EACH (mapping, *mappings)
        if (mapping->is_code && strstr(mp_base_name(mapping->path), "measure"))
            return true;
    return false;
}

/* Its own; or the only one, as in a child that has just been forked. top and ctl map others too. */
static uint64_t find_state(int pid, int memory, const mp_mappings *mappings, struct mp_state *state)
{
    char *status = mp_proc_file(pid, NULL, "status");
    uint64_t own_pid = mp_status_number(status, "NSpid", 10), start = 0;
    free(status);
    MP_EACH (mapping, *mappings) {
        if (mapping->offset || fnmatch("monitorprof-*.state", mp_base_name(mapping->path), 0) ||
            pread(memory, state, sizeof *state, (off_t)mapping->start) <= 0)
            continue;
        start = mapping->start;
        if (state->pid == own_pid)
            break;
    }
    return start;
}

static struct mp_claim read_claim(int pid, int memory, const mp_mappings *mappings)
{
    struct mp_state state = {0};
    char dump[PATH_MAX] = "";
    uint64_t start = find_state(pid, memory, mappings, &state);
    if (state.layout != MP_STATE_LAYOUT)
        return (struct mp_claim){.is_of_other_release = state.layout != 0};
    if (pread(memory, dump, sizeof dump - 1, (off_t)(start + state.dump_path)) <= 0)
        return (struct mp_claim){0};
    return (struct mp_claim){.dump = mp_strdup(dump),
                             .run = state.run,
                             .image = state.image,
                             .is_attached = state.is_attached,
                             .is_detaching = state.ending == MP_ENDING_DETACH};
}

struct mp_claim mp_claim_of(int pid)
{
    mp_mappings mappings = mp_mappings_of(pid);
    int memory = runs_measure(&mappings) ? mp_open_in_proc(pid, "mem", O_RDONLY) : -1;
    struct mp_claim claim = {0};
    if (memory >= 0) {
        claim = read_claim(pid, memory, &mappings);
        close(memory);
    }
    mp_mappings_free(&mappings);
    return claim;
}

static bool stat_folder_of(const char *path, struct stat *folder)
{
    char *name = mp_sprintf("%.*s.", (int)(mp_base_name(path) - path), path);
    int fd = mp_open_guarded(name, O_RDONLY | O_DIRECTORY, 0, MP_ANY_FILE);
    bool found = fd >= 0 && !fstat(fd, folder);
    if (fd >= 0)
        close(fd);
    free(name);
    return found;
}

static bool is_same_place(const char *path, const char *other)
{
    struct stat a, b;
    return !strcmp(path, other) ||
           (!strcmp(mp_base_name(path), mp_base_name(other)) && stat_folder_of(path, &a) &&
            stat_folder_of(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}

uint64_t mp_image_in(int pid, const char *dump, uint64_t run)
{
    struct mp_claim claim = mp_claim_of(pid);
    /* A visitor's path is ours, but a preload's is the process's own. */
    bool is_there = claim.dump && (!run || run == claim.run) && is_same_place(claim.dump, dump) &&
                    (claim.is_attached || mp_sees_same_file(pid, "/"));
    free(claim.dump);
    return is_there ? claim.image : 0;
}
