/* Reading that cannot fault: a page is touched only once the kernel has shown that it can be. */
#pragma once

#include "unwind/unwind.h"

#include <stdbool.h>

/* No page is smaller. */
enum { MP_PAGE = 4096 };

/* One walk's view of memory. Pages can be unmapped, so little of it outlasts the walk. */
struct mp_memory {
    struct mp_unwinder *unwinder;
    /* These addresses are the stack, or stand for it, and are read `stack_shift` further on. */
    uintptr_t stack_start, stack_size, stack_shift;
    bool copied;  /* the live stack has moved on, and must not be read */
    bool ran_out; /* of the copy */
    unsigned checked;
    uintptr_t pages[8];
};

/* Where the stack that `sp` is in is sure to be readable up to. */
uintptr_t mp_stack_end(struct mp_stack_bounds *bounds, uintptr_t sp);
bool mp_page_is_readable(uintptr_t page);

/* Reads 1 to 8 bytes. */
bool mp_memory_read(struct mp_memory *memory, uintptr_t address, size_t size, uint64_t *value);

/* Reads a word that a frame saved. */
static inline bool mp_memory_saved(struct mp_memory *memory, uintptr_t address, uint64_t *value)
{
    if (mp_unlikely(address - memory->stack_start >= memory->stack_size || address % 8)) {
        const struct mp_unwinder *unwinder = memory->unwinder;
        bool own = address >= unwinder->own_start && address < unwinder->own_end;
        memory->ran_out |= !own && memory->copied;
        return (own || !memory->copied) && mp_memory_read(memory, address, 8, value);
    }
    *value = *(const uint64_t *)(address + memory->stack_shift);
    return true;
}

/* A place in a table. After any failure, `failed` stays set and everything reads as 0. */
struct mp_cursor {
    struct mp_memory *memory;
    uintptr_t at, end;
    bool failed;
};

uint64_t mp_next_unsigned(struct mp_cursor *cursor, size_t size);
int64_t mp_next_signed(struct mp_cursor *cursor, size_t size);
uint64_t mp_next_uleb(struct mp_cursor *cursor);
int64_t mp_next_sleb(struct mp_cursor *cursor);
/* An address in one of .eh_frame's encodings, absolute or relative to where it is stored. */
uint64_t mp_next_pointer(struct mp_cursor *cursor, unsigned encoding);

static inline bool mp_cursor_has_more(const struct mp_cursor *cursor)
{
    return !cursor->failed && cursor->at < cursor->end;
}
