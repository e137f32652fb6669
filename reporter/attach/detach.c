#include "attach/detach.h"

#include "attach/apart.h"
#include "attach/claim.h"
#include "attach/images.h"
#include "attach/new_dump.h"
#include "attach/visit.h"
#include "base/compiler.h"
#include "cli/messages.h"
#include "profile/section.h"
#include "remote/procfs.h"

struct tally {
    uint64_t run;
    size_t found, failed;
    bool has_pool;
};

/* From here on it writes no section, binds nothing, and its children are left alone. */
static void mark(struct mp_running_image *image, void *context)
{
    struct tally *tally = context;
    struct mp_state *state = mp_state_of(&image->found);
    if (tally->run && state->run != tally->run)
        return;
    uint32_t none = MP_ENDING_NONE;
    if (mp_load(&state->ending) == none)
        state->end_tick = mp_state_now(state);
    mp_compare_exchange(&state->ending, &none, MP_ENDING_DETACH);
    tally->found++;
    tally->has_pool |= state->pool.entries != 0;
}

static void leave(struct mp_running_image *image, void *context)
{
    struct mp_live *live = &image->found.live;
    struct mp_state *state = mp_state_of(&image->found);
    struct tally *tally = context;
    if (mp_load(&state->ending) != MP_ENDING_DETACH || (tally->run && state->run != tally->run))
        return;
    int pid = mp_pid_of(&image->found);
    char *failure = pid ? mp_leave_process(pid, state->image) : mp_explain_no_pid(&image->found);
    bool is_left = failure && !mp_lets_go_of_state(&image->found);
    if (is_left) {
        mp_live_set_recording(live, false);
        mp_message("process %u records nothing more, but is not restored: %s. Then repeat "
                   "'monitorprof ctl FILE detach'",
                   pid ? (unsigned)pid : state->pid, failure);
        tally->failed++;
    }
    free(failure);
    /* Its state is how it is found again. */
    char *text = is_left ? NULL : mp_state_text(&image->found);
    if (text)
        mp_fold_state(image->source, &image->found, text);
    free(text);
}

/* With the dump removed or replaced, only the processes themselves know of it. */
static size_t leave_unlisted(const char *path, struct tally *tally)
{
    char *dump = mp_absolute_path(path);
    size_t count = 0;
    for (size_t pass = 0, before = SIZE_MAX;
         count != before && !tally->failed && pass < MP_MOST_PASSES; pass++) {
        before = count;
        mp_pids all = mp_all_processes();
        MP_EACH (pid, all) {
            uint64_t image = mp_image_in(*pid, dump, tally->run);
            if (!image)
                continue;
            char *failure = mp_leave_process(*pid, image);
            if (!failure)
                mp_message("process %d is restored; its numbers are not in %s, which is gone, "
                           "replaced or unreadable",
                           *pid, path);
            /* Otherwise it has ended, or another command has restored it meanwhile. */
            else if (mp_image_in(*pid, dump, tally->run) == image && ++tally->failed)
                mp_message("process %d is not restored: %s", *pid, failure);
            count++;
            free(failure);
        }
        free(all.items);
    }
    free(dump);
    return count;
}

static void ignore(void *context, const struct mp_section *section)
{
    (void)context, (void)section;
}

/* Nobody keeps the vacant states of a pool any more, so reading the dump moves them there. */
static void fold_vacant_states(const char *path)
{
    struct mp_inputs inputs = {.paths = (char *const *)&path, .count = 1, .visit = ignore};
    mp_inputs_read(&inputs);
    mp_inputs_release(&inputs);
}

bool mp_detach_here(const char *path, uint64_t run)
{
    struct tally tally = {.run = run};
    /* Children may have been forked before their parents were marked. */
    for (int pass = 0; pass == 0 || (tally.found && !tally.failed && pass < MP_MOST_PASSES);
         pass++) {
        char *error = NULL;
        tally.found = 0;
        int refused = mp_each_running(path, mark, &tally, &error);
        bool lists_none = !pass && refused <= 0 && !tally.found;
        if (lists_none && leave_unlisted(path, &tally))
            refused = 0;
        else if (error)
            mp_message("%s", error);
        else if (lists_none && !run)
            mp_message("no process of %s is being recorded here", path);
        free(error);
        tally.failed += refused != 0;
        if (tally.found)
            mp_each_running(path, leave, &tally, NULL);
    }
    if (tally.has_pool)
        fold_vacant_states(path);
    if (tally.found && !tally.failed)
        mp_message("new processes keep coming; repeat 'monitorprof ctl FILE detach'");
    return !tally.failed && !tally.found;
}

struct job {
    const char *path;
    uint64_t run;
};

static bool detach(void *context)
{
    const struct job *job = context;
    return mp_detach_here(job->path, job->run);
}

bool mp_detach(const char *path, uint64_t run)
{
    return mp_run_apart(detach, &(struct job){path, run});
}
