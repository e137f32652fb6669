#include "attach/detach.h"

#include "attach/apart.h"
#include "attach/images.h"
#include "attach/visit.h"
#include "base/compiler.h"
#include "cli/messages.h"
#include "profile/section.h"

struct tally {
    size_t found, failed;
};

/* From here on it writes no section, binds nothing, and its children are left alone. */
static void mark(struct mp_running_image *image, void *tally)
{
    struct mp_state *state = mp_state_of(&image->found);
    uint32_t none = MP_ENDING_NONE;
    if (mp_load(&state->ending) == none)
        state->end_tick = mp_state_now(state);
    mp_compare_exchange(&state->ending, &none, MP_ENDING_DETACH);
    ((struct tally *)tally)->found++;
}

static void leave(struct mp_running_image *image, void *context)
{
    struct mp_live *live = &image->found.live;
    struct mp_state *state = mp_state_of(&image->found);
    if (mp_load(&state->ending) != MP_ENDING_DETACH)
        return;
    int pid = mp_pid_of(&image->found);
    char *failure = pid ? mp_leave_process(pid, state->image) : mp_explain_no_pid(&image->found);
    bool is_left = failure && !mp_lets_go_of_state(&image->found);
    if (is_left) {
        mp_live_set_recording(live, false);
        mp_message("process %u records nothing more, but is not restored: %s. Then repeat "
                   "'monitorprof ctl FILE detach'",
                   pid ? (unsigned)pid : state->pid, failure);
        ((struct tally *)context)->failed++;
    }
    free(failure);
    /* Its state is how it is found again. */
    char *text = is_left ? NULL : mp_state_text(&image->found);
    if (text)
        mp_fold_state(image->source, &image->found, text);
    free(text);
}

bool mp_detach_here(const char *path, bool says_if_none)
{
    struct tally tally = {0};
    /* Children may have been forked before their parents were marked. */
    for (int pass = 0; pass == 0 || (tally.found && !tally.failed && pass < MP_MOST_PASSES);
         pass++) {
        char *error = NULL;
        tally.found = 0;
        int refused = mp_each_running(path, mark, &tally, &error);
        if (error)
            mp_message("%s", error);
        free(error);
        if (!pass && !refused && !tally.found && says_if_none)
            mp_message("no process of %s is being recorded here", path);
        tally.failed += refused != 0;
        if (tally.found)
            mp_each_running(path, leave, &tally, NULL);
    }
    if (tally.found && !tally.failed)
        mp_message("new processes keep coming; repeat 'monitorprof ctl FILE detach'");
    return !tally.failed && !tally.found;
}

struct job {
    const char *path;
    bool says_if_none;
};

static bool detach(void *context)
{
    const struct job *job = context;
    return mp_detach_here(job->path, job->says_if_none);
}

bool mp_detach(const char *path, bool says_if_none)
{
    return mp_run_apart(detach, &(struct job){path, says_if_none});
}
