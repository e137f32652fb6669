/* The waiting for glibc's own locks, summed over sections, and what to say of it. */
#pragma once

#include "common/memory.h"
#include "dump/section.h"

enum mp_glibc_part { MP_IN_ALLOCATOR, MP_IN_STDIO, MP_GLIBC_PARTS };

struct mp_glibc_waits {
    uint64_t calls[MP_GLIBC_PARTS];
    double ns[MP_GLIBC_PARTS];
    double arena_ns; /* the allocator's part that was not for the address space's lock */
};

void mp_glibc_waits_add(struct mp_glibc_waits *waits, const struct mp_section *section);

/* For a part that has calls: what it waited for, and what to do. The caller frees it. */
char *mp_describe_glibc_waits(const struct mp_glibc_waits *waits, enum mp_glibc_part part);
/* Adds that for each such part. */
void mp_glibc_caveats(mp_strings *caveats, const struct mp_glibc_waits *waits);

/* A lock's name in dumps, in words. NULL if it is none, or of a later release. */
const char *mp_glibc_lock_words(const char *name);
