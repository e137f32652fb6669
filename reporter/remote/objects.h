/* The ELF objects of a process, through libdw: their symbols, and its threads' stacks. */
#pragma once

#include "remote/target.h"

#include <gelf.h>

enum mp_object_kind {
    MP_OBJECT_OTHER,
    MP_OBJECT_LIBC, /* with libpthread, libdl and the vDSO */
    MP_OBJECT_LOADER,
    MP_OBJECT_MEASURE,
};

struct mp_remote_symbol {
    uint64_t address, size; /* the address is 0 if there is none; for a TLS variable, an offset */
    bool found;
};

/* Brings them up to date with the process. Returns false if they cannot be read. */
bool mp_objects_read(struct mp_target *target);
void mp_objects_free(struct mp_objects *objects);

/* By the name of its file. */
enum mp_object_kind mp_kind_of_object(const char *path);
enum mp_object_kind mp_kind_at(const struct mp_target *target, uint64_t address);

bool mp_is_in_same_object(const struct mp_target *target, uint64_t address, uint64_t other);

/* Whether the object there exports malloc, and is neither glibc nor measure.so. */
bool mp_is_in_allocator(const struct mp_target *target, uint64_t address);
/* Reads all that the answer takes, so that no stopped thread has to wait for it. */
void mp_look_for_allocators(const struct mp_target *target);

/* In the first object of a kind that exports it. */
struct mp_remote_symbol mp_find_symbol(const struct mp_target *target, enum mp_object_kind kind,
                                       const char *name);
/* Where those bytes are in libc's code, or 0. */
uint64_t mp_find_in_libc(const struct mp_target *target, const char *bytes, size_t size);

/* Empty if it is not loaded. */
struct mp_range mp_range_of_measure(const struct mp_target *target);

enum { MP_MOST_REMOTE_FRAMES = 512 };

struct mp_remote_stack {
    struct mp_remote_frame {
        uint64_t pc;
        bool is_interrupted; /* by us or by a signal, and so at any instruction */
    } frames[MP_MOST_REMOTE_FRAMES];
    size_t count;
    bool is_whole;
};

/* Of a thread that we have stopped. */
void mp_unwind_remote(const struct mp_target *target, int tid, struct mp_remote_stack *stack);
