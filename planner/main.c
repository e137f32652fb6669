/*
 * Does for measure.so the work that needs libraries and a heap, in a process of its own, so that
 * none of it reaches the program being measured.
 */
#include "base/compiler.h"
#include "keep.h"
#include "requests.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { TIME_LIMIT_S = 60 };

static const struct {
    const char *name;
    int (*answer)(int count, char **arguments);
    bool is_kept;
} requests[] = {
    {"functions", mp_plan_functions, true},
    {"events", mp_plan_events, false},
};

/* The program waits with its signals blocked, so a stuck planner must end itself. */
static void limit_time(void)
{
    sigset_t only_alarm;
    sigemptyset(&only_alarm);
    sigaddset(&only_alarm, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only_alarm, NULL);
    alarm(TIME_LIMIT_S);
}

/* It holds every object open, and its reply counts as a file. */
static void raise_limit(int resource)
{
    struct rlimit limit;
    if (!getrlimit(resource, &limit))
        setrlimit(resource, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int main(int argc, char **argv)
{
    limit_time();
    raise_limit(RLIMIT_NOFILE);
    raise_limit(RLIMIT_FSIZE);
    for (size_t i = 0; argc > 1 && i < MP_COUNT(requests); i++) {
        if (!strcmp(argv[1], requests[i].name)) {
            if (requests[i].is_kept)
                mp_prepare_to_keep((const char *const *)argv);
            int status = requests[i].answer(argc - 2, argv + 2);
            if (!status)
                mp_keep_reply((const char *const *)argv);
            /* The program is waiting, so nothing is tidied up. */
            _exit(fflush(stdout) || ferror(stdout) ? 1 : status);
        }
    }
    fputs("This program is run by measure.so; see 'monitorprof --help'.\n", stderr);
    return 2;
}
