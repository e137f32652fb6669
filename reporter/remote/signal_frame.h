/*
 * A stopped thread's whole state, laid on its own stack as the kernel would for a signal. A
 * function that it is made to call returns into that, so the thread restores itself if we die
 * meanwhile.
 */
#pragma once

#include "remote/tracee.h"

#include <limits.h>

enum {
    MP_LARGEST_VECTOR_STATE = 16 * 1024,
    MP_SCRATCH_SIZE = PATH_MAX + 64,
    MP_LARGEST_SIGNAL_FRAME = MP_LARGEST_VECTOR_STATE + MP_SCRATCH_SIZE + 1024,
};

struct mp_signal_frame {
    uint64_t address; /* of its return address, which its context follows */
    uint64_t call_sp; /* the same, or that of an epilogue below it */
    uint64_t scratch; /* for the call's arguments */
    uint64_t blocked; /* the thread's signal mask */
    size_t vectors_size;
    uint8_t vectors[MP_LARGEST_VECTOR_STATE];
};

/* Changes nothing but the unused stack. */
bool mp_lay_frame(const struct mp_target *target, const struct mp_tracee *tracee,
                  struct mp_signal_frame *frame);

/* A second frame, through which calls return into that function, and it into the first. */
bool mp_lay_epilogue(const struct mp_target *target, struct mp_signal_frame *frame,
                     uint64_t function, uint64_t argument, uint64_t blocked);

/* In one step. The call begins when the thread goes on. */
bool mp_aim_at(const struct mp_tracee *tracee, const struct mp_signal_frame *frame,
               uint64_t function, const uint64_t arguments[3]);

/*
 * Puts the state back from outside. Unlike the frame, that keeps what is left of a sleep, and lets
 * a signal that has come meanwhile interrupt the thread's system call.
 */
bool mp_restore_thread(const struct mp_tracee *tracee, const struct mp_signal_frame *frame);

/* Where the signal frame that may start at `words` was interrupted, or 0 if it is none. */
uint64_t mp_interrupted_at(const uint64_t *words, size_t count);
