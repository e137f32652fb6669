/* The slowest calls of many sections, with names. Add sections, finish, read, and free. */
#pragma once

#include "common/memory.h"
#include "dump/section.h"
#include "symbols/symbolizer.h"

struct mp_inner_call {
    char *function, *identity;
    const struct mp_stack *site;
    enum mp_role role;
    uint64_t argument;
    double offset_ns, duration_ns; /* the offset is from the slow call's start, or NAN */
};

struct mp_slow_entry {
    char *function, *identity, *readable;
    char *thread;     /* NULL if the dump no longer has its name */
    char *lock;       /* NULL unless it took or waited on one */
    char *cause;      /* as in the dump */
    char *waited_for; /* likewise, or NULL: the lock of glibc's that it probably slept on */
    enum mp_role role;
    uint64_t pid, tid, argument, switches, faults, most_faults;
    uint64_t unix_ns; /* when it began */
    double into_run_ns, duration_ns, off_cpu_ns, queued_ns;
    double slack_ns; /* it may have begun this much later */
    bool throttled, stack_truncated, inner_truncated;
    const struct mp_stack *stack;
    MP_VECTOR(struct mp_inner_call) inner;
};

struct mp_slow_options {
    const char *function; /* patterns, as in MONITORPROF_FUNCTIONS; NULL for all */
    bool idle;            /* also condition waits, sleeps and the like */
    size_t most;          /* of each function; 0 for all */
    double least_ns;
    bool brief;     /* stacks end at the caller, and inner calls are left out */
    bool own_fault; /* leave out calls that the scheduler interrupted */
};

struct mp_slow {
    struct mp_slow_options options;
    struct mp_symbolizer *symbolizer;
    MP_VECTOR(struct mp_slow_entry) calls; /* the slowest first */
    struct mp_profile *called;             /* for the functions' labels alone */
    struct mp_copies *copies;
    size_t idle_left_out, over_limit;
    mp_strings notes; /* on limits that were passed */
};

/* The symbolizer must outlive the result. */
struct mp_slow *mp_slow_new(struct mp_symbolizer *symbolizer, struct mp_slow_options options);
void mp_slow_add(void *slow, const struct mp_section *section); /* an mp_section_visitor */
void mp_slow_finish(struct mp_slow *slow);
void mp_slow_free(struct mp_slow *slow);

/* Why it was slow, in words: "blocked: off the CPU for 20.1 ms". The caller frees it. */
char *mp_slow_reason(const struct mp_slow_entry *call);
