/* Borrows a thread of a running process, for a call or a few. */
#pragma once

#include "remote/safe_point.h"
#include "remote/signal_frame.h"

struct mp_loan {
    struct mp_target *target;
    struct mp_tracee tracee;
    struct mp_signal_frame frame;
    bool is_aimed;         /* its registers are a call's */
    long last_call_result; /* of the last system call in a call that was made without a signal */
};

/* Finds what every loan needs. These return false with the process's `failure` set. */
bool mp_prepare_loans(struct mp_target *target);

/* Tries its threads in turn until the deadline. The other threads run on. */
bool mp_borrow(struct mp_target *target, enum mp_need need, double deadline_ns,
               struct mp_loan *loan);

/*
 * Calls a function with signals blocked. Unless `signal` is 0, the function ends by sending that to
 * its own thread, which spares a stop at each of its system calls.
 */
bool mp_call_remote(struct mp_loan *loan, uint64_t function, const uint64_t arguments[3],
                    int signal);

/* One that would do nothing if it arrived after all, or 0. */
int mp_harmless_signal(const struct mp_target *target);

void mp_give_back(struct mp_loan *loan);
