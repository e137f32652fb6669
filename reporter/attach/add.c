#include "attach/add.h"

#include "attach/apart.h"
#include "attach/images.h"
#include "attach/visit.h"

#include <stdio.h>
#include <sys/mman.h>

struct addition {
    const struct mp_found_state *state;
    const char *patterns;
    char failure[512];
};

static bool bind_more(void *context)
{
    struct addition *addition = context;
    int pid = mp_pid_of(addition->state);
    char *failure = pid ? mp_bind_more(pid, mp_state_of(addition->state)->image, addition->patterns)
                        : mp_explain_no_pid(addition->state);
    bool bound = !failure || mp_lets_go_of_state(addition->state);
    if (!bound)
        snprintf(addition->failure, sizeof addition->failure,
                 "that takes tracing process %u, and %s",
                 pid ? (unsigned)pid : mp_live_pid(&addition->state->live), failure);
    free(failure);
    return bound;
}

char *mp_bind_in_process(const struct mp_found_state *state, const char *patterns)
{
    /* Shared, for the job's answer. */
    struct addition *addition =
        mmap(NULL, sizeof *addition, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (addition == MAP_FAILED)
        mp_out_of_memory();
    *addition = (struct addition){state, patterns, "the tracing was cut short"};
    char *failure = mp_run_apart(bind_more, addition) ? NULL : mp_strdup(addition->failure);
    munmap(addition, sizeof *addition);
    return failure;
}
