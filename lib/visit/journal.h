/*
 * What measure.so has changed in the program and can change back. It lives in the process, so a
 * forked child has its own, and `attach` reads it there. An edit is entered before it is made, and
 * whether it is in place shows in the bytes themselves.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MP_LONGEST_EDIT = 11 };

enum mp_edit_kind {
    MP_EDIT_SLOT,   /* a word, which may change while threads run */
    MP_EDIT_CODE,   /* starts where an instruction does, before and after */
    MP_EDIT_ISLAND, /* a jump in padding; it stands before the edit that leads to it */
};

struct mp_edit {
    uint64_t address;
    uint8_t length, kind;
    uint8_t before[MP_LONGEST_EDIT], after[MP_LONGEST_EDIT];
    /* For code. A function's edits stand together, and are made all or none. */
    uint8_t starts_function;
    uint8_t is_pending; /* left for `attach` to write, while the threads stand still */
    uint16_t probe;
};

static inline bool mp_edit_is_code(const struct mp_edit *edit)
{
    return edit->kind != MP_EDIT_SLOT;
}

/* Thunks and moved instructions, near one object. */
struct mp_thunk_area {
    uint64_t start, size; /* a size of 0 marks a free entry */
    uint64_t object;      /* where that starts */
    uint64_t frames;      /* their .eh_frame_hdr, or 0 */
};

struct mp_journal {
    struct mp_edit *edits;
    struct mp_thunk_area *areas;
    uint32_t edit_count, area_count;
    uint32_t changes_under_way; /* unless 0, it may not agree with the loader's objects */
};
