#include "attach/apart.h"

#include "cli/messages.h"
#include "remote/procfs.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int command;

/* Yama may let a command trace its own descendants, which a child's they are not. */
static bool must_trace_by_itself(void)
{
    siginfo_t child;
    char *yama = mp_proc_file(getpid(), NULL, "../sys/kernel/yama/ptrace_scope");
    bool is_restricted = yama && *yama == '1' && geteuid();
    free(yama);
    return is_restricted && !waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT);
}

bool mp_run_apart(bool (*job)(void *context), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    sighandler_t handler = signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    bool is_done = false;
    int status, child = must_trace_by_itself() ? -1 : (command = getpid(), fork());
    if (child == 0) {
        setpgid(0, 0);
        _exit(!job(context));
    }
    if (child < 0) {
        command = 0;
        is_done = job(context);
    } else if (waitpid(child, &status, 0) == child && !(is_done = !status) && WIFSIGNALED(status)) {
        mp_message("the process that does the tracing died: %s", strsignal(WTERMSIG(status)));
    }
    signal(SIGCHLD, handler);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return is_done;
}

bool mp_is_orphaned(void)
{
    return command && getppid() != command;
}
