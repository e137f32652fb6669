#include "attach/attach.h"

#include "attach/apart.h"
#include "attach/claim.h"
#include "attach/detach.h"
#include "attach/images.h"
#include "attach/new_dump.h"
#include "attach/visit.h"
#include "cli/messages.h"
#include "common/status.h"
#include "remote/procfs.h"

#include <fcntl.h>
#include <unistd.h>

struct job {
    const struct mp_attachment *attachment;
    struct mp_visit_terms terms;
    mp_pids known; /* recorded, or given up on */
    bool found_more;
};

/* A path that stays good after the process has ended, and its namespace with it. */
static char *hold_open(const char *path)
{
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? mp_strdup(path) : mp_sprintf("/proc/self/fd/%d", fd);
}

/* Returns our way to the folder in which the process is to put its state. */
static char *choose_state_folder(const struct mp_attachment *attachment)
{
    const char *given = getenv("MONITORPROF_STATE_DIR");
    char *folder = given && *given ? mp_absolute_path(given) : mp_strdup("/dev/shm");
    if (given && *given)
        *MP_PUSH(*attachment->variables) = mp_sprintf("MONITORPROF_STATE_DIR=%s", folder);
    if (mp_sees_same_file(attachment->pid, folder))
        return folder;
    char *theirs = mp_sprintf("/proc/%d/root%s", attachment->pid, folder);
    if (access(theirs, F_OK))
        mp_die("cannot attach to %d: it has no folder %s for its live state; set "
               "MONITORPROF_STATE_DIR to one that it may write to",
               attachment->pid, folder);
    char *held = hold_open(theirs);
    setenv("MONITORPROF_STATE_DIR", held, true);
    free(held);
    free(folder);
    return theirs;
}

/* A child that was forked, or a program that was started, in mid-attach is still paused. */
static void take_in(struct mp_running_image *image, void *context)
{
    struct job *job = context;
    struct mp_state *state = mp_state_of(&image->found);
    int pid = mp_pid_of(&image->found);
    if (!state->announced_at)
        mp_announce_for(image, job->terms.dump);
    if (!pid || mp_has_pid(&job->known, pid))
        return;
    *MP_PUSH(job->known) = pid;
    if (!state->paused || (job->attachment->starts_paused && !state->is_attached))
        return;
    job->found_more = true;
    /* If that fails, it has ended, or its report says what is missing. */
    if (state->is_attached)
        free(mp_bind_more(pid, state->image, NULL));
    if (!job->attachment->starts_paused)
        mp_live_set_recording(&image->found.live, true);
}

static void attach_descendants(struct job *job)
{
    mp_pids descendants = mp_descendants_of(job->attachment->pid);
    mp_each_running(job->terms.dump, take_in, job, NULL);
    MP_EACH (pid, descendants) {
        if (*pid == getpid() || *pid == getppid() || mp_has_pid(&job->known, *pid) ||
            mp_is_orphaned())
            continue;
        job->found_more = true;
        char *failure = mp_find_refusal(*pid);
        failure = failure ? failure : mp_begin_recording(*pid, &job->terms);
        /* If not, it has just been forked by one that is recorded, and the next pass finds it. */
        bool is_settled = !failure || !mp_image_in(*pid, job->terms.dump, job->terms.run);
        if (is_settled)
            *MP_PUSH(job->known) = *pid;
        if (failure && is_settled && mp_start_time(*pid))
            mp_warn("descendant %d is not measured: %s", *pid, failure);
        free(failure);
    }
    free(descendants.items);
}

static bool attach_all(void *context)
{
    struct job *job = context;
    int pid = job->attachment->pid;
    char *failure = mp_begin_recording(pid, &job->terms);
    *MP_PUSH(job->known) = pid;
    job->found_more = !failure;
    for (int pass = 0; job->found_more && pass < MP_MOST_PASSES; pass++) {
        job->found_more = false;
        if (job->attachment->with_descendants)
            attach_descendants(job);
        mp_each_running(job->terms.dump, take_in, job, NULL);
    }
    if (failure)
        mp_message("cannot attach to %d: %s", pid, failure);
    bool attached = !failure && !mp_is_orphaned();
    if (!attached)
        mp_detach_here(job->terms.dump, job->terms.run);
    free(failure);
    free(job->known.items);
    return attached;
}

void mp_attach(struct mp_attachment *attachment)
{
    int pid = attachment->pid;
    char *refusal = mp_find_refusal(pid);
    if (refusal)
        mp_die("cannot attach to %d: %s", pid, refusal);
    char *states = choose_state_folder(attachment), *root = mp_sprintf("/proc/%d/root", pid);
    attachment->root =
        mp_sees_same_file(pid, "/") && mp_sees_same_file(pid, "/usr") ? NULL : hold_open(root);
    attachment->dump = mp_expand_dump_path(attachment->output, pid);
    struct job job = {attachment, {.dump = attachment->dump}, {0}, false};
    mp_begin_new_dump(&job.terms, pid, states);
    attachment->run = job.terms.run;
    *MP_PUSH(*attachment->variables) = mp_output_variable(attachment->dump);
    *MP_PUSH(*attachment->variables) = NULL;
    job.terms.settings = attachment->variables->items;
    free(states);
    free(root);
    if (!mp_run_apart(attach_all, &job))
        exit(MP_EXIT_BAD_INPUT);
}
