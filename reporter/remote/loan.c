#include "remote/loan.h"

#include "cli/clock.h"
#include "remote/objects.h"
#include "remote/places.h"
#include "remote/standstill.h"
#include "remote/transfers.h"
#include "visit/loader_lock.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

enum { LARGEST_LOADER_STATE = 64 * 1024, SYSCALL_STOP = SIGTRAP | 0x80, SIGSETXID = 33 };

static const double call_patience_ns = 20e9, held_patience_ns = 100e6, held_look_ns = 2e6;

/* Faults must not be blocked, and setuid() waits for each thread while it holds a lock. */
static const uint64_t blocked = ~(UINT64_C(1) << (SIGSEGV - 1) | UINT64_C(1) << (SIGBUS - 1) |
                                  UINT64_C(1) << (SIGSYS - 1) | UINT64_C(1) << (SIGSETXID - 1));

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

/*
 * The call has returned into the frame. Its rt_sigreturn becomes a call that fails, and is set to
 * be made again. A filter judges that call too, so it is one that measure.so makes anyway.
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

/* -1 if the thread sleeps on a lock, or may be spinning on one. It may merely lack a CPU. */
static int await_unless_locked_out(struct mp_loan *loan)
{
    for (double until_ns = mp_now_ns() + held_patience_ns; mp_now_ns() < until_ns;) {
        int status = mp_await_status(&loan->tracee, mp_now_ns() + held_look_ns);
        if (status >= 0 || loan->tracee.state == MP_TRACEE_GONE ||
            mp_glimpse_thread(loan->target, loan->tracee.tid).call == SYS_futex)
            return status;
    }
    return -1;
}

/* The call may need a lock that one of the others has, and then they run until it has got on. */
static int await_with_others_held(struct mp_loan *loan, mp_standstill *others, double deadline_ns)
{
    int status = others->count ? await_unless_locked_out(loan) : -1;
    if (status >= 0 || loan->tracee.state == MP_TRACEE_GONE)
        return status;
    mp_let_all_go(loan->target, others);
    status = mp_await_status(&loan->tracee, deadline_ns);
    if (status >= 0 && loan->holds_others)
        mp_stop_all(loan->target, loan->tracee.tid, others);
    return status;
}

static bool await_return(struct mp_loan *loan, int signal, mp_standstill *others)
{
    double deadline_ns = mp_now_ns() + call_patience_ns;
    int tid = loan->tracee.tid;
    for (long passed = 0;;) {
        ptrace(signal ? PTRACE_CONT : PTRACE_SYSCALL, tid, NULL, passed);
        int status = await_with_others_held(loan, others, deadline_ns);
        if (status < 0)
            return false;
        passed = status >> 16 || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
        if (signal && passed == signal)
            return true;
        struct user_regs_struct registers;
        if (WSTOPSIG(status) != SYSCALL_STOP || ptrace(PTRACE_GETREGS, tid, NULL, &registers))
            continue;
        if (registers.orig_rax == SYS_rt_sigreturn &&
            registers.rsp == loan->frame.call_sp + sizeof(uint64_t))
            return hold_at_frame(loan, &registers);
        loan->last_call_result = (long)registers.rax;
    }
}

bool mp_call_remote(struct mp_loan *loan, uint64_t function, const uint64_t arguments[3],
                    int signal)
{
    struct mp_tracee *tracee = &loan->tracee;
    if (tracee->state != MP_TRACEE_STOPPED || !mp_aim_at(tracee, &loan->frame, function, arguments))
        return mp_fail(loan->target, "it has ended");
    ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof blocked, &blocked);
    mp_standstill others = {0};
    if (loan->holds_others)
        mp_stop_all(loan->target, tracee->tid, &others);
    loan->is_aimed = await_return(loan, signal, &others);
    mp_let_all_go(loan->target, &others);
    if (loan->is_aimed)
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

bool mp_end_calls_with(struct mp_loan *loan, uint64_t function, uint64_t argument)
{
    return mp_lay_epilogue(loan->target, &loan->frame, function, argument, blocked);
}

/* Such a call has a signal mask of its own, which the thread has lost. */
static bool had_other_mask(const struct user_regs_struct *call)
{
    return call->orig_rax == SYS_rt_sigsuspend || (call->orig_rax == SYS_ppoll && call->r10) ||
           ((call->orig_rax == SYS_epoll_pwait || call->orig_rax == SYS_epoll_pwait2) &&
            call->r8) ||
           (call->orig_rax == SYS_pselect6 && call->r9);
}

void mp_give_back(struct mp_loan *loan)
{
    struct user_regs_struct *call = &loan->tracee.registers;
    /* Made anew, so that no signal which that mask blocks can interrupt it. */
    if (loan->is_aimed && mp_will_restart(call) && had_other_mask(call)) {
        call->rax = call->orig_rax;
        call->rip -= MP_SYSCALL_SIZE;
        call->orig_rax = -1;
    }
    if (loan->is_aimed)
        mp_restore_thread(&loan->tracee, &loan->frame);
    mp_let_go_whole(loan->target, &loan->tracee);
}
