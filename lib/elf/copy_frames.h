/*
 * Unwind tables for an object's stubs. They present each address there as a signal frame whose
 * caller is the instruction that it stands for, so the object's own tables do the rest.
 */
#pragma once

#include "elf/fixups.h"

#include <stddef.h>
#include <stdint.h>

/* The most that one row adds to the tables, even with their head and end. */
enum { MP_LONGEST_FRAME_ROW = 96 };

/* Code from `at` on stands for that from `original` on, with `pushed` more bytes on the stack. */
struct mp_frame_row {
    uint64_t at, original;
    unsigned pushed;
};

/* An .eh_frame_hdr and its .eh_frame, which may be moved to any multiple of 8. */
struct mp_copy_frames {
    uint8_t *bytes; /* the caller's, zeroed */
    size_t size;
    size_t entry; /* where the FDE being written starts */
    struct mp_frame_row first, last;
    struct mp_fixups fixups; /* for the caller to free */
};

/* Rows come in order, with addresses as in the process. */
void mp_copy_frames_add(struct mp_copy_frames *frames, struct mp_frame_row row);

/* `end` is that of the code. */
void mp_copy_frames_end(struct mp_copy_frames *frames, uint64_t end);
