#include "launch/warm_up.h"

#include "common/memory.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A command that is over sooner opens no perf event, and we need not wait for ours. */
enum { WAIT_MS = 20 };

int mp_warm_up_perf_events(void)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_PAGE_FAULTS,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    if (prctl(PR_GET_SECCOMP))
        return -1;
    return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

char *mp_perf_holder_setting(void)
{
    return mp_sprintf("MONITORPROF_PERF_HOLDER=%d", getpid());
}

static void *warm_up_soon(void *unused)
{
    poll(NULL, 0, WAIT_MS);
    mp_warm_up_perf_events();
    return unused;
}

void mp_keep_perf_events_warm(void)
{
    static bool started;
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    pthread_t thread;
    if (!started && !pthread_create(&thread, NULL, warm_up_soon, NULL)) {
        started = true;
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}
