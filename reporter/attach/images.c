#include "attach/images.h"

#include "attach/visit.h"
#include "base/text.h"
#include "cli/messages.h"
#include "remote/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

static bool visit_entry(const struct mp_dump_source *source, const struct mp_dump_entry *entry,
                        void (*visit)(struct mp_running_image *, void *), void *context,
                        bool complains)
{
    struct mp_running_image image = {.source = source};
    int error = mp_find_state(source, entry, true, &image.found);
    /* The state of a process that has ended is gone. */
    if (error && error != -ENOENT && complains)
        mp_message("cannot steer process %" PRIu64 ": its live state %s", entry->pid,
                   mp_state_problem(entry, error));
    if (error)
        return error == -ENOENT;
    if (image.found.live.running)
        visit(&image, context);
    mp_close_state(&image.found);
    return true;
}

int mp_each_running(const char *path, void (*visit)(struct mp_running_image *image, void *context),
                    void *context, char **error)
{
    struct mp_inputs inputs = {.paths = (char *const *)&path, .count = 1};
    mp_sources sources = {0};
    int refused = mp_sources_scan(&inputs, &sources);
    if (refused && error)
        *error = mp_strdup(inputs.error);
    MP_EACH (source, sources)
        MP_EACH (entry, source->index.entries)
            if (refused >= 0 && entry->kind == MP_ENTRY_LIVE)
                refused += !visit_entry(source, entry, visit, context, error);
    mp_sources_free(&sources);
    mp_inputs_release(&inputs);
    return refused;
}

/* The state only says what the process calls itself. Its mapping proves which one that is. */
static bool owns(int pid, const struct mp_found_state *found)
{
    char *status = mp_proc_file(pid, NULL, "status");
    bool is_namesake = mp_status_number(status, "NSpid", 10) == mp_live_pid(&found->live),
         has_it = false;
    free(status);
    struct stat file;
    if (!is_namesake || fstat(found->live.fd, &file))
        return false;
    mp_mappings mappings = mp_mappings_of(pid);
    MP_EACH (mapping, mappings)
        has_it |= mapping->inode == file.st_ino &&
                  mp_after(mp_base_name(mapping->path), found->live.name);
    mp_mappings_free(&mappings);
    return has_it;
}

int mp_pid_of(const struct mp_found_state *found)
{
    int pid = (int)mp_live_pid(&found->live);
    if (owns(pid, found))
        return pid;
    mp_pids all = mp_all_processes();
    pid = 0;
    MP_EACH (other, all)
        pid = pid || !owns(*other, found) ? pid : *other;
    free(all.items);
    return pid;
}

char *mp_explain_no_pid(const struct mp_found_state *found)
{
    int pid = (int)mp_live_pid(&found->live);
    mp_mappings mappings = mp_mappings_of(pid);
    char *refusal = !mappings.count && mp_start_time(pid) ? mp_find_refusal(pid) : NULL;
    mp_mappings_free(&mappings);
    return refusal ? refusal
                   : mp_strdup("it is not among the processes that this user may trace; run this "
                               "as root, outside of any container");
}

bool mp_lets_go_of_state(const struct mp_found_state *found)
{
    const int tries = 50, pause_us = 1000;
    for (int i = 0; i < tries; i++, usleep(pause_us))
        if (!flock(found->live.fd, LOCK_SH | LOCK_NB))
            return !flock(found->live.fd, LOCK_UN);
    return false;
}
