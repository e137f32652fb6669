/* Calls on a thread that has been borrowed: see lenders.h. */
#pragma once

#include "remote/signal_frame.h"

struct mp_loan {
    struct mp_target *target;
    struct mp_tracee tracee;
    struct mp_signal_frame frame;
    int own_tid;           /* as its process knows it */
    int harmless_signal;   /* one that the process ignores, or 0 */
    bool holds_others;     /* set it to have them stand still during a call without a signal */
    bool is_aimed;         /* its registers are a call's */
    long last_call_result; /* of the last system call in a call without a signal */
};

/* Finds what every loan needs. These return false with the target's `failure` set. */
bool mp_prepare_loans(struct mp_target *target);

/*
 * Calls a function with signals blocked. Unless `signal` is 0, the function ends by sending that to
 * its own thread, which spares a stop at each of its system calls.
 */
bool mp_call_remote(struct mp_loan *loan, uint64_t function, const uint64_t arguments[3],
                    int signal);

/* If we die from now on, the thread calls this before it restores itself. 0 takes that back. */
bool mp_end_calls_with(struct mp_loan *loan, uint64_t function, uint64_t argument);

void mp_give_back(struct mp_loan *loan);
