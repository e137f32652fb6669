#include "remote/loan.h"

#include "base/compiler.h"
#include "cli/clock.h"
#include "remote/objects.h"
#include "remote/places.h"
#include "remote/transfers.h"
#include "visit/loader_lock.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LARGEST_LOADER_STATE = 64 * 1024,
    SYSCALL_STOP = SIGTRAP | 0x80,
    SIGSETXID = 33,
    MOST_PAUSE_US = 60
};

static const double stop_patience_ns = 1e9, call_patience_ns = 20e9;

bool mp_prepare_loans(struct mp_target *target)
{
    static const char return_from_signal[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05";
    static _Alignas(pthread_mutex_t) char copy[LARGEST_LOADER_STATE];
    if (!mp_objects_read(target))
        return false;
    target->restorer = mp_find_in_libc(target, return_from_signal, sizeof return_from_signal - 1);
    struct mp_remote_symbol state =
        mp_find_symbol(target, MP_OBJECT_LOADER, MP_LOADER_STATE_SYMBOL);
    long offset = state.size <= sizeof copy && mp_peek(target, state.address, copy, state.size)
                      ? mp_loader_lock_offset(copy, state.size)
                      : -1;
    target->loader_lock = state.address + offset;
    return (target->restorer && offset >= 0) ||
           mp_fail(target, "its C library is not a glibc that is known");
}

struct lender {
    int tid, rank;
    struct mp_glimpse glimpse;
};

typedef MP_VECTOR(struct lender) lenders;

/* From least disturbed to most. */
enum rank { SLEEPS_ON, RUNNING, TIMEOUT_RESTARTS, WRITES, UNFIT };

static enum rank rank_of(const struct mp_glimpse *glimpse, enum mp_need need)
{
    const uint64_t *arguments = glimpse->arguments;
    if (glimpse->state != MP_GLIMPSE_BLOCKED)
        return glimpse->state == MP_GLIMPSE_RUNNING ? RUNNING : UNFIT;
    switch (glimpse->call) {
    case -1:
    case SYS_vfork:
        return UNFIT;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)arguments[3] < 0 ? SLEEPS_ON : TIMEOUT_RESTARTS;
    case SYS_rt_sigtimedwait:
        return arguments[2] ? TIMEOUT_RESTARTS : SLEEPS_ON;
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
        return WRITES;
    case SYS_futex:
        return need == MP_NEED_STACK || mp_is_idle_call(SYS_futex, arguments[1], arguments[2])
                   ? SLEEPS_ON
                   : UNFIT;
    case SYS_clock_nanosleep:
    case SYS_nanosleep:
    case SYS_pause:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_select:
    case SYS_wait4:
        return SLEEPS_ON;
    default:
        return TIMEOUT_RESTARTS;
    }
}

static int by_rank(const void *left, const void *right)
{
    const struct lender *a = left, *b = right;
    return a->rank != b->rank ? a->rank - b->rank : a->tid - b->tid;
}

static bool was_refused(const lenders *refused, const struct lender *lender)
{
    MP_EACH (earlier, *refused)
        if (earlier->tid == lender->tid && mp_glimpses_agree(&earlier->glimpse, &lender->glimpse))
            return true;
    return false;
}

/* The leader comes late: while it is traced, signals that the process ignores wake its threads. */
static lenders list_lenders(const struct mp_target *target, enum mp_need need,
                            const lenders *refused)
{
    lenders list = {0};
    mp_pids threads = mp_threads_of(target->pid);
    MP_EACH (tid, threads) {
        struct lender lender = {*tid, 0, mp_glimpse_thread(target, *tid)};
        enum rank rank = rank_of(&lender.glimpse, need);
        lender.rank = 2 * (int)rank + (*tid == target->pid);
        if (rank != UNFIT && !was_refused(refused, &lender))
            *MP_PUSH(list) = lender;
    }
    free(threads.items);
    MP_SORT(list, by_rank);
    return list;
}

/* Returns NULL with the thread stopped, or why it has been let go again. */
static const char *try_thread(struct mp_loan *loan, int tid, enum mp_need need)
{
    struct mp_target *target = loan->target;
    if (!mp_seize(&loan->tracee, target, tid))
        return errno == ESRCH ? "ending" : "traced by another process, or ending";
    mp_interrupt(&loan->tracee);
    const char *hazard = mp_await_stop(&loan->tracee, mp_now_ns() + stop_patience_ns)
                             ? mp_find_hazard(target, &loan->tracee, need)
                             : "asleep in the kernel, or frozen";
    if (!hazard && !mp_lay_frame(target, &loan->tracee, &loan->frame))
        hazard = "where its state cannot be saved";
    if (hazard)
        mp_let_go_whole(target, &loan->tracee);
    else
        target->last_lender = tid;
    return hazard;
}

static const char *try_threads(struct mp_loan *loan, enum mp_need need, lenders *refused,
                               const char *hazard)
{
    lenders list = list_lenders(loan->target, need, refused);
    MP_EACH (lender, list) {
        if (!(hazard = try_thread(loan, lender->tid, need)))
            break;
        if (lender->glimpse.state == MP_GLIMPSE_BLOCKED)
            *MP_PUSH(*refused) = *lender;
    }
    free(list.items);
    return hazard;
}

bool mp_borrow(struct mp_target *target, enum mp_need need, double deadline_ns,
               struct mp_loan *loan)
{
    const double second_look_ns = 20e6;
    loan->target = target;
    loan->is_aimed = false;
    mp_prepare_safe_points(target, need);
    struct mp_glimpse last = mp_glimpse_thread(target, target->last_lender);
    if (rank_of(&last, need) == SLEEPS_ON && !try_thread(loan, target->last_lender, need))
        return true;
    /* A thread that has not moved is not stopped again at once: that may restart its timeout. */
    lenders refused = {0};
    const char *hazard = "waiting for a lock, or asleep in the kernel";
    for (double start_ns = mp_now_ns(), looked_ns = start_ns;
         mp_now_ns() < deadline_ns && mp_is_same_image(target) &&
         (hazard = try_threads(loan, need, &refused, hazard));) {
        usleep(random() % MOST_PAUSE_US);
        if (mp_now_ns() - looked_ns < MP_MAX(second_look_ns, looked_ns - start_ns))
            continue;
        looked_ns = mp_now_ns();
        refused.count = 0;
        mp_objects_read(target);
    }
    free(refused.items);
    if (hazard && !mp_is_same_image(target))
        return mp_fail(target, "it has ended, or executed another program");
    return !hazard ||
           mp_fail(target, "none of its threads came to a safe point; the last was %s", hazard);
}

int mp_harmless_signal(const struct mp_target *target)
{
    static const int ignored_by_default[] = {SIGURG, SIGWINCH};
    uint64_t handled = mp_status_number(target->status, "SigCgt", 16);
    /* A filter may forbid sending it. */
    for (size_t i = 0;
         i < MP_COUNT(ignored_by_default) && !mp_status_number(target->status, "Seccomp", 10); i++)
        if (!(handled >> (ignored_by_default[i] - 1) & 1))
            return ignored_by_default[i];
    return 0;
}

/*
 * The call has returned into the frame. Its rt_sigreturn becomes a call that fails, and that any
 * filter allows, and is set to be made again.
 */
static bool hold_at_frame(struct mp_loan *loan, struct user_regs_struct *registers)
{
    struct mp_tracee held = loan->tracee;
    held.state = MP_TRACEE_RUNNING;
    registers->orig_rax = SYS_rt_sigprocmask;
    registers->r10 = 0;
    registers->rip = loan->target->restorer;
    ptrace(PTRACE_SETREGS, held.tid, NULL, registers);
    mp_interrupt(&held);
    ptrace(PTRACE_CONT, held.tid, NULL, NULL);
    return mp_await_stop(&held, mp_now_ns() + call_patience_ns);
}

static bool await_return(struct mp_loan *loan, int signal)
{
    double deadline_ns = mp_now_ns() + call_patience_ns;
    int tid = loan->tracee.tid;
    for (long passed = 0;;) {
        ptrace(signal ? PTRACE_CONT : PTRACE_SYSCALL, tid, NULL, passed);
        int status = mp_await_status(&loan->tracee, deadline_ns);
        if (status < 0)
            return false;
        passed = status >> 16 || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
        if (signal && passed == signal)
            return true;
        struct user_regs_struct registers;
        if (WSTOPSIG(status) != SYSCALL_STOP || ptrace(PTRACE_GETREGS, tid, NULL, &registers))
            continue;
        if (registers.orig_rax == SYS_rt_sigreturn &&
            registers.rsp == loan->frame.address + sizeof(uint64_t))
            return hold_at_frame(loan, &registers);
        loan->last_call_result = (long)registers.rax;
    }
}

bool mp_call_remote(struct mp_loan *loan, uint64_t function, const uint64_t arguments[3],
                    int signal)
{
    /* Faults must not be blocked, and setuid() waits for each thread while it holds a lock. */
    const uint64_t blocked = ~(UINT64_C(1) << (SIGSEGV - 1) | UINT64_C(1) << (SIGBUS - 1) |
                               UINT64_C(1) << (SIGSYS - 1) | UINT64_C(1) << (SIGSETXID - 1));
    struct mp_tracee *tracee = &loan->tracee;
    if (tracee->state != MP_TRACEE_STOPPED || !mp_aim_at(tracee, &loan->frame, function, arguments))
        return mp_fail(loan->target, "it has ended");
    ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof blocked, &blocked);
    if ((loan->is_aimed = await_return(loan, signal)))
        return true;
    if (tracee->state == MP_TRACEE_GONE)
        return mp_fail(loan->target, "it has ended");
    tracee->state = MP_TRACEE_RUNNING;
    mp_interrupt(tracee);
    mp_let_go(tracee);
    return mp_fail(
        loan->target,
        "thread %d has not come back from a call; it returns to its own work when it does",
        tracee->tid);
}

void mp_give_back(struct mp_loan *loan)
{
    if (loan->is_aimed)
        mp_restore_thread(&loan->tracee, &loan->frame);
    mp_let_go_whole(loan->target, &loan->tracee);
}
