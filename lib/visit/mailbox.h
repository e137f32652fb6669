/*
 * How `attach` and `ctl` talk to measure.so in a running process: they fill in its mailbox, and
 * have a borrowed thread call `serve`. Both ends are of one build, so this is private to them.
 */
#pragma once

#include "visit/journal.h"

#define MP_MAILBOX_SYMBOL "monitorprof_mailbox"

/* In the path that measure.so is opened by, this keeps it from starting until it is told to. */
#define MP_VISITOR_MARK "/./././"

enum { MP_MAILBOX_TEXT_SIZE = 160 * 1024, MP_MOST_PINNED = 16 };

/* Each is short, since the program has lent a thread for it. */
enum mp_step {
    /* Sets `text`, once in a process. */
    MP_STEP_OPEN,
    /*
     * Starts an image, paused. `text` has the path of measure.so for children, or "", then the
     * variables, an empty string, and the command line.
     */
    MP_STEP_BEGIN,
    /*
     * For an image that has recorded nothing: leads slots to the wrappers, and sets `buffer` to the
     * planner's arguments, if that is needed.
     */
    MP_STEP_ASK,
    /* The same for the patterns in `text`, which join the selection. */
    MP_STEP_ASK_MORE,
    /* Sets `buffer` to room for a reply of `buffer_size` bytes. */
    MP_STEP_MAKE_ROOM,
    /* Writes thunks, and enters the changes to code in the journal as pending. */
    MP_STEP_CARRY_OUT,
    /* Sees which of those were written. After MP_STEP_ASK, starts recording. */
    MP_STEP_SETTLE,
    /* Ends the image and restores the slots. */
    MP_STEP_END,
    /* Frees the state and the thunks. The code is restored, and each thread has left them since. */
    MP_STEP_RELEASE,
};

enum mp_answer {
    MP_ANSWER_NONE,
    MP_ANSWER_DONE,
    MP_ANSWER_AGAIN,     /* not on this thread at this moment */
    MP_ANSWER_RECORDING, /* to MP_STEP_BEGIN: it is already, in the dump that `failure` names */
    MP_ANSWER_LEFTOVERS, /* to MP_STEP_BEGIN: an earlier image has to be ended and released first */
    MP_ANSWER_FAILED,
};

struct mp_letter {
    uint32_t step, answer;
    /* Unless 0, a signal that the program ignores. It tells the tracer that the step is over. */
    int32_t signal;
    uint32_t text_size;
    uint64_t image; /* unless 0, the image that the step is meant for */
    uint64_t run, started_us, secret[2];
    uint8_t dump_is_in_reach;
    uint64_t buffer, buffer_size;
    /* Where threads are blocked in moved instructions. Those thunk areas stay. */
    uint64_t pinned[MP_MOST_PINNED];
    char failure[320];
};

struct mp_mailbox {
    void (*serve)(void);
    /* See process/transfer.c. It takes the signal frame that it returns through. */
    void (*finish_transfer)(void *context);
    const char *transfer_start, *transfer_end; /* its code */
    const struct mp_journal *journal;
    char *text;
    uint32_t is_serving;
    uint64_t trusted_filters; /* of seccomp, by the word of whoever attached */
    struct mp_letter letter;
};

/*
 * While a thread has stepped aside, a word on its stack holds this, mixed with the word's own
 * address. It may then be anywhere in libc, and still use the state.
 */
#define MP_ASIDE_MARK UINT64_C(0x9d1c7e53a4b6f028)
