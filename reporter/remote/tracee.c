#include "remote/tracee.h"

#include "cli/clock.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

/* The kernel's own results for a call that it will make again. */
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };
enum { SEIZE_PATIENCE_US = 20 * 1000 };

static sigjmp_buf out_of_seize;

static void give_up_seize(int signal)
{
    siglongjmp(out_of_seize, signal);
}

/*
 * An exec makes this wait, and itself waits for us to reap the threads that we have seized already.
 * The kernel restarts the call after any handler, so the handler jumps.
 */
bool mp_seize(struct mp_tracee *tracee, const struct mp_target *target, int tid)
{
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up_seize}, NULL);
    volatile int error = 0;
    if (sigsetjmp(out_of_seize, false)) {
        /* It may have come just too late. */
        error = ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) ? EINTR : 0;
    } else {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = SEIZE_PATIENCE_US}, NULL);
        sigprocmask(SIG_UNBLOCK, &timer, NULL);
        error =
            ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC) ? errno : 0;
        setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
        sigprocmask(SIG_BLOCK, &timer, NULL);
    }
    *tracee = (struct mp_tracee){
        .pid = target->pid, .tid = tid, .state = error ? MP_TRACEE_GONE : MP_TRACEE_RUNNING};
    errno = error;
    return !error;
}

void mp_interrupt(const struct mp_tracee *tracee)
{
    ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
}

/*
 * As waitpid(), but a signal that the thread has stopped for stays with it. Otherwise that would be
 * lost if we were killed before passing it on.
 */
static int poll_status(int tid, int *status)
{
    siginfo_t next = {0};
    if (waitid(P_PID, tid, &next, WEXITED | WSTOPPED | __WALL | WNOHANG | WNOWAIT))
        return -1;
    if (!next.si_pid)
        return 0;
    if (next.si_code != CLD_TRAPPED || next.si_status >= NSIG)
        return waitpid(tid, status, __WALL | WNOHANG);
    *status = W_STOPCODE(next.si_status);
    return tid;
}

int mp_await_status(struct mp_tracee *tracee, double deadline_ns)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (;;) {
        int status, found = poll_status(tracee->tid, &status);
        /* An exec gives the thread its leader's id. */
        if (found < 0 && tracee->tid != tracee->pid) {
            tracee->tid = tracee->pid;
            continue;
        }
        if (found > 0 && status >> 16 == PTRACE_EVENT_EXEC)
            ptrace(PTRACE_DETACH, tracee->tid, NULL, NULL);
        else if (found > 0 && WIFSTOPPED(status))
            return status;
        if (found)
            tracee->state = MP_TRACEE_GONE;
        long left = (long)(deadline_ns - mp_now_ns());
        if (found || left <= 0)
            return -1;
        sigtimedwait(&child, NULL, &(struct timespec){left / 1000000000, left % 1000000000});
    }
}

/*
 * epoll_wait() and a few others fail with EINTR after any stop. With this result they do so only if
 * a handler runs, as they would have. close() has done its work either way.
 */
static void hide_interruption(struct mp_tracee *tracee)
{
    struct user_regs_struct *registers = &tracee->registers;
    if ((long)registers->orig_rax < 0 || registers->orig_rax == SYS_close ||
        (long)registers->rax != -EINTR)
        return;
    registers->rax = -ERESTARTNOHAND;
    ptrace(PTRACE_SETREGS, tracee->tid, NULL, registers);
}

bool mp_await_stop(struct mp_tracee *tracee, double deadline_ns)
{
    while (tracee->state == MP_TRACEE_RUNNING) {
        int status = mp_await_status(tracee, deadline_ns);
        if (status < 0)
            return false;
        /* It fails if the thread has been killed since, and its end is the next status. */
        if (ptrace(PTRACE_GETREGS, tracee->tid, NULL, &tracee->registers))
            continue;
        hide_interruption(tracee);
        if (status >> 16 == PTRACE_EVENT_STOP) {
            tracee->state = MP_TRACEE_STOPPED;
        } else {
            /* Any stop uses the interruption up. */
            mp_interrupt(tracee);
            ptrace(PTRACE_CONT, tracee->tid, NULL,
                   WSTOPSIG(status) & 0x80 ? 0L : (long)WSTOPSIG(status));
        }
    }
    return tracee->state == MP_TRACEE_STOPPED;
}

bool mp_will_restart(const struct user_regs_struct *registers)
{
    long error = -(long)registers->rax;
    return (long)registers->orig_rax >= 0 && error >= ERESTARTSYS && error <= ERESTART_RESTARTBLOCK;
}

void mp_let_go(struct mp_tracee *tracee)
{
    /* One that was killed has to be reaped, or its parent would not hear of it. */
    if (mp_await_stop(tracee, mp_now_ns() + MP_LAST_WAIT_NS) &&
        ptrace(PTRACE_DETACH, tracee->tid, NULL, NULL))
        mp_await_status(tracee, mp_now_ns() + MP_LAST_WAIT_NS / 100);
    tracee->state = MP_TRACEE_GONE;
}
