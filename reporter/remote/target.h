/* A process that we have permission to trace: its memory, and what is known of its layout. */
#pragma once

#include "remote/procfs.h"

struct mp_range {
    uint64_t start, end;
};

static inline bool mp_range_holds(struct mp_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

struct mp_target {
    int pid;
    int memory; /* it leads nowhere after an exec, so no stale address is ever written to */
    const char *measure; /* our own file of measure.so */
    char *status;
    mp_mappings mappings;
    struct mp_objects *objects;
    uint64_t restorer;                          /* libc's call of rt_sigreturn */
    uint64_t loader_lock;                       /* see visit/loader_lock.h */
    MP_VECTOR(struct mp_range) plain_functions; /* see safe_point.c */
    int last_lender;                            /* the thread that was borrowed last */
    /* Once measure.so is in it. No thread that was interrupted in that code may be borrowed. */
    MP_VECTOR(struct mp_range) own_code;
    uint64_t finish_transfer;
    struct mp_range transfer_code; /* of that, which uses no state and so is not `own_code` */
    uint64_t trusted_filters;      /* a thread with more seccomp filters is made to call nothing */
    char *failure;
};

/*
 * Waits for any other visitor to finish. Returns false, with `failure` set, if there is no
 * permission. Close it in either case.
 */
bool mp_target_open(struct mp_target *target, int pid, const char *measure);
void mp_target_close(struct mp_target *target);

/* Reads `status` and `mappings` again. */
void mp_target_refresh(struct mp_target *target);

/* Keeps the first failure. Returns false. */
__attribute__((format(printf, 2, 3))) bool mp_fail(struct mp_target *target, const char *format,
                                                   ...);

/* Writing works on read-only pages too. */
bool mp_peek(const struct mp_target *target, uint64_t address, void *bytes, size_t size);
bool mp_poke(const struct mp_target *target, uint64_t address, const void *bytes, size_t size);

/* False once it has ended, or executed another program. */
bool mp_is_same_image(const struct mp_target *target);

bool mp_is_in_own_code(const struct mp_target *target, uint64_t address);

/* Whether the object that starts there is a copy of that file. */
bool mp_is_copy_of(const struct mp_target *target, uint64_t start, const char *path);

/*
 * Opens a file that it knows by `path` and has mapped; -1 if that is now another file. `ours` is
 * our path to it, for the caller to free in either case.
 */
int mp_open_mapped(const struct mp_target *target, const char *path, char **ours);
