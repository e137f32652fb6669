/*
 * Where ranks or threads wait for each other, and for whom: see docs/imbalance.md. Add sections,
 * finish, read, and free.
 */
#pragma once

#include "common/memory.h"
#include "dump/section.h"
#include "symbols/symbolizer.h"

enum mp_barrier_kind {
    MP_BARRIER_JOB, /* all that a job's ranks wait in, taken together */
    MP_BARRIER_COLLECTIVE,
    MP_BARRIER_PTHREAD,
    MP_BARRIER_OMP,
    MP_BARRIER_OMP_REGION, /* the implicit one at its end */
};

/* A rank's or a thread's time in one measured function, other than a wait for the rest. */
struct mp_work {
    const char *identity, *function;
    double ns;
    bool idle;
};

/* A rank or a thread. */
struct mp_member {
    uint64_t id;                      /* the rank or the tid */
    char *name;                       /* of a thread; NULL for a rank */
    double recorded_ns, measuring_ns; /* of its process */
    double probes_ns;                 /* what its own timed calls cost */
    bool is_whole;                    /* recorded from its start to its end */
    bool has_others;                  /* it carries the numbers of finished threads */
    MP_VECTOR(struct mp_work) work;
};

/* One member's calls of one barrier. */
struct mp_arrivals {
    const struct mp_member *member;
    double calls, wait_ns;
    double variance;  /* of `wait_ns`, were the same calls made again */
    double unseen_ns; /* the most that `wait_ns` can lack, if sampling picked none of the calls */
    bool has_sample;
};

struct mp_barrier {
    enum mp_barrier_kind kind;
    const char *function;         /* waited in; of several, the one with the most time */
    const struct mp_stack *stack; /* its caller */
    bool has_other_sites, estimated;
    const char *variable;                   /* of a pthread barrier; may be NULL */
    uint64_t pid;                           /* 0 for ranks */
    int64_t rank;                           /* of threads' process; else -1 */
    double run_ns;                          /* less what measuring cost */
    MP_VECTOR(struct mp_arrivals) arrivals; /* the stragglers, then by rising wait */
    const char *reason;                     /* why these cannot be compared, or NULL */

    double wait_ns;        /* of all members; NAN if not known */
    size_t stragglers;     /* so many of the first arrivals came last; the rest is set if any did */
    double caused_wait_ns; /* what the others waited beyond those */
    double gain_ns;        /* what sharing the work evenly could save */
    struct {
        const char *identity, *function; /* NULL if no measured function explains it */
        double ns, typical_ns;
    } busy;
    bool stands_out; /* enough for a finding */
};

struct mp_barriers {
    MP_VECTOR(struct mp_barrier) list; /* those with stragglers first, then by waiting */
    double least_wait_ns; /* of a listed one's average member; may be lowered before any is added */
    struct mp_symbolizer *symbolizer;
    struct mp_barrier_builder *builder;
};

/* The symbolizer must outlive the result. */
struct mp_barriers *mp_barriers_new(struct mp_symbolizer *symbolizer);
void mp_barriers_add(void *barriers, const struct mp_section *section); /* an mp_section_visitor */
void mp_barriers_finish(struct mp_barriers *barriers);
void mp_barriers_free(struct mp_barriers *barriers);

/* The one of kind MP_BARRIER_JOB, or NULL. Accepts NULL. */
const struct mp_barrier *mp_job_barrier(const struct mp_barriers *barriers);

static inline bool mp_barrier_is_of_ranks(const struct mp_barrier *barrier)
{
    return barrier->kind <= MP_BARRIER_COLLECTIVE;
}

/* The upper median, so that with two members it is the one that waits. */
static inline const struct mp_arrivals *mp_typical_arrivals(const struct mp_barrier *barrier)
{
    return &barrier->arrivals.items[barrier->arrivals.count / 2];
}

/* These are for the caller to free. "rank 2", or "threads 41 (solver), 42 (solver) and 3 more". */
char *mp_stragglers_label(const struct mp_barrier *barrier);
/* "MPI_Allreduce from step (a.c:9)", or "the end of the parallel region in step (a.c:7)". */
char *mp_barrier_label(const struct mp_barrier *barrier);
