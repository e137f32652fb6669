/* One thread under ptrace, stopped and let go again without its noticing. Block SIGCHLD first. */
#pragma once

#include "remote/target.h"

#include <sys/user.h>

enum { MP_SYSCALL_SIZE = 2 };

/* For a thread that sleeps in the kernel and does not stop. Our exit lets it go after that. */
#define MP_LAST_WAIT_NS 10e9

struct mp_tracee {
    int pid, tid;
    enum { MP_TRACEE_GONE, MP_TRACEE_RUNNING, MP_TRACEE_STOPPED } state;
    struct user_regs_struct registers; /* once it has stopped */
};

/* It runs on. Returns false, with errno set, if it cannot be traced. */
bool mp_seize(struct mp_tracee *tracee, const struct mp_target *target, int tid);
void mp_interrupt(const struct mp_tracee *tracee);

/*
 * The next status as from wait(), or -1 if the deadline has come or the thread has gone. One that
 * executes another program is let go at once, untouched: that may have other privileges.
 */
int mp_await_status(struct mp_tracee *tracee, double deadline_ns);

/* After mp_interrupt(). Signals that come first are passed on. */
bool mp_await_stop(struct mp_tracee *tracee, double deadline_ns);

/* Whether it was stopped in a system call that was waiting, and will be made again. */
bool mp_will_restart(const struct user_regs_struct *registers);

/* Only a stopped thread can be let go, so this waits for one that has been interrupted. */
void mp_let_go(struct mp_tracee *tracee);
