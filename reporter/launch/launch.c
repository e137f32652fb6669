#include "launch/launch.h"

#include "base/compiler.h"
#include "base/text.h"
#include "cli/clock.h"
#include "cli/messages.h"
#include "common/memory.h"
#include "launch/layout.h"
#include "launch/obstacles.h"
#include "launch/warm_up.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

char *mp_find_measure(void)
{
    /* As configured, as usually installed, and as in the build tree. */
    static const char *const folders[] = {MP_LIBDIR, "lib", "preload"};
    char *self = realpath("/proc/self/exe", NULL), *found = NULL;
    if (!self)
        mp_die("cannot find this executable through /proc/self/exe: %s", strerror(errno));
    *strrchr(self, '/') = '\0';
    for (size_t i = 0; i < MP_COUNT(folders) && !found; i++) {
        char *path =
            *folders[i] == '/' ? mp_strdup(folders[i]) : mp_sprintf("%s/../%s", self, folders[i]);
        char *folder = realpath(path, NULL);
        found = folder ? mp_sprintf("%s/measure.so", folder) : NULL;
        if (found && access(found, R_OK)) {
            free(found);
            found = NULL;
        }
        free(folder);
        free(path);
    }
    if (!found)
        mp_die("measure.so is not in %s/../%s; was monitorprof installed whole?", self, MP_LIBDIR);
    if (strchr(found, ':'))
        mp_die("the loader cannot preload %s, since its path holds a colon", found);
    free(self);
    return found;
}

static void prepend(const char *variable, const char *value, size_t length)
{
    const char *old = getenv(variable);
    bool has_old = old && *old;
    char *joined =
        mp_sprintf("%.*s%s%s", (int)length, value, has_old ? ":" : "", has_old ? old : "");
    setenv(variable, joined, true);
    free(joined);
}

static void preload(const char *library)
{
    /* A blank ends a name in LD_PRELOAD, but not in LD_LIBRARY_PATH. */
    const char *name = strchr(library, ' ') ? mp_base_name(library) : library;
    if (name != library)
        prepend("LD_LIBRARY_PATH", library, name - library);
    prepend("LD_PRELOAD", name, strlen(name));
}

/* Returns only if that fails. */
static void become_command(const struct mp_launch *launch, char *perf_holder)
{
    unsetenv("MONITORPROF_RUN");
    for (char *const *setting = launch->settings; setting && *setting; setting++)
        putenv(*setting);
    if (launch->preload)
        preload(launch->preload);
    if (launch->measure) {
        preload(launch->measure);
        putenv(perf_holder);
    }
    if (launch->silent) {
        int null = open("/dev/null", O_RDWR | O_CLOEXEC);
        if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0)
            return;
    }
    execvp(launch->command[0], launch->command);
}

static bool is_interruption(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

/* Returns the signal, or -1 after a tick. */
static int await_signal(const struct mp_launch *launch, const sigset_t *awaited, double start_ns,
                        siginfo_t *info)
{
    if (!launch->tick)
        return sigwaitinfo(awaited, info);
    struct timespec left = mp_until_next_tick(start_ns, launch->tick_ns);
    int number = sigtimedwait(awaited, info, &left);
    if (number < 0 && errno == EAGAIN)
        launch->tick(launch->context);
    return number;
}

/* Forks. With held(), the child goes on only once that has returned, and not if we die in it. */
static int fork_and_hold(const struct mp_launch *launch)
{
    int gate[2];
    char go = 0;
    if (!launch->held)
        return fork();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
        return -1;
    int pid = fork();
    close(gate[pid == 0]);
    if (pid == 0 && read(gate[0], &go, 1) != 1)
        _exit(1);
    if (pid > 0) {
        launch->held(launch->context, pid);
        send(gate[1], &go, 1, MSG_NOSIGNAL);
    }
    close(gate[pid != 0]);
    return pid;
}

static void wait_and_relay(const struct mp_launch *launch, const sigset_t *awaited,
                           struct mp_outcome *outcome)
{
    double start_ns = mp_now_ns();
    while (wait4(outcome->pid, &outcome->status, WNOHANG, &outcome->usage) == 0) {
        siginfo_t info;
        int number = await_signal(launch, awaited, start_ns, &info);
        if (number < 0 || number == SIGCHLD)
            continue;
        if (is_interruption(number))
            outcome->interrupted = number;
        /* The terminal signals the whole group, except that a hang-up goes to the leader. */
        bool reached_it = info.si_code == SI_KERNEL && number != SIGALRM &&
                          !(number == SIGHUP && getsid(0) == getpid());
        if (!reached_it && info.si_pid != outcome->pid)
            kill(outcome->pid, number);
    }
}

static int launch_and_wait(const struct mp_launch *launch, struct mp_outcome *outcome)
{
    static const int signals[] = {SIGCHLD, SIGINT,  SIGTERM, SIGHUP,
                                  SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM};
    if (launch->measure)
        mp_refuse_musl(launch->command[0]);
    int failure[2], error = 0;
    if (pipe2(failure, O_CLOEXEC))
        return -errno;
    sigset_t awaited, old_mask;
    sigemptyset(&awaited);
    for (size_t i = 0; i < MP_COUNT(signals); i++)
        sigaddset(&awaited, signals[i]);
    sigprocmask(SIG_BLOCK, &awaited, &old_mask);
    /* While SIGCHLD is ignored there is no status to wait for. */
    sighandler_t old_handler = signal(SIGCHLD, SIG_DFL);

    char *perf_holder = mp_perf_holder_setting();
    double start_ns = mp_now_ns();
    *outcome = (struct mp_outcome){.pid = fork_and_hold(launch)};
    if (outcome->pid == 0) {
        signal(SIGCHLD, old_handler);
        sigprocmask(SIG_SETMASK, &old_mask, NULL);
        become_command(launch, perf_holder);
        error = errno;
        _exit(write(failure[1], &error, sizeof error) < 0);
    }
    if (outcome->pid < 0)
        error = errno;
    free(perf_holder);
    close(failure[1]);
    if (outcome->pid > 0) {
        if (launch->measure)
            mp_keep_perf_events_warm();
        if (read(failure[0], &error, sizeof error) != sizeof error)
            error = 0;
        wait_and_relay(launch, &awaited, outcome);
    }
    outcome->wall_ns = mp_now_ns() - start_ns;
    close(failure[0]);
    signal(SIGCHLD, old_handler);
    /* A signal to the group may have ended the command before we saw our own copy. */
    for (int number; (number = sigtimedwait(&awaited, NULL, &(struct timespec){0})) > 0;)
        if (is_interruption(number))
            outcome->interrupted = number;
    sigprocmask(SIG_SETMASK, &old_mask, NULL);
    return -error;
}

/* With a threshold, measure.so may have the kernel log a thread's switches at once. */
static bool may_log_switches(const struct mp_launch *launch)
{
    const char *threshold = getenv("MONITORPROF_SLOW");
    for (char *const *setting = launch->settings; setting && *setting; setting++)
        if (mp_after(*setting, "MONITORPROF_SLOW="))
            threshold = mp_after(*setting, "MONITORPROF_SLOW=");
    return launch->measure && threshold && *threshold;
}

int mp_launch(const struct mp_launch *launch, struct mp_outcome *outcome)
{
    int warm = may_log_switches(launch) ? mp_warm_up_perf_events() : -1;
    int error = launch_and_wait(launch, outcome);
    if (warm >= 0)
        close(warm);
    return error;
}

void mp_exit_as(int status)
{
    if (!WIFSIGNALED(status))
        exit(WEXITSTATUS(status));
    int number = WTERMSIG(status);
    fflush(NULL);
    /* A core of ours would replace the command's. */
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    exit(128 + number);
}
