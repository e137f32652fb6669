/* What the files that gather and judge barriers share. */
#pragma once

#include "model/barriers.h"

/* Less waiting than this, for the average member, is not worth a name or a row. */
#define MP_LEAST_BARRIER_NS 1e6

/* A function and its caller, in any process. */
struct mp_wait_site {
    char *identity;
    const char *function;
    size_t number;                /* in the order in which they were met */
    const struct mp_stack *stack; /* NULL until it has seen enough waiting */
    double wait_ns;
    UT_hash_handle hh;
};

/* One row of a dump, or one call in flight. */
struct mp_site_arrivals {
    const struct mp_wait_site *site;
    struct mp_arrivals arrivals;
    bool estimated;
};
typedef MP_VECTOR(struct mp_site_arrivals) mp_site_rows;

struct mp_kept_text {
    UT_hash_handle hh;
    char text[];
};

struct mp_barrier_builder {
    struct mp_wait_site *sites;
    struct mp_kept_text *texts;
    MP_VECTOR(struct mp_member *) members;
    mp_site_rows mpi_rows;
    const char *mpi_reason;
};

/* barrier_rows.c */

/* A new member, which `barriers` owns, with the thread's work. */
struct mp_member *mp_new_member(struct mp_barriers *barriers, const struct mp_section *section,
                                const struct mp_dump_thread *thread);

/* The calls of a row, or else a call in flight. */
struct mp_waiting {
    const struct mp_dump_function *function;
    const struct mp_dump_site *site;
    const struct mp_dump_lock *lock;
    struct mp_arrivals arrivals; /* without a member */
    bool estimated;
};
typedef MP_VECTOR(struct mp_waiting) mp_waitings;

/* A thread's calls of the chosen functions, less those that their own library made. */
mp_waitings mp_waitings_of(const struct mp_section *section, const struct mp_dump_thread *thread,
                           const bool *chosen);
/* Sites are told apart by up to `depth` return addresses. */
struct mp_site_arrivals mp_site_row(struct mp_barriers *barriers, const struct mp_section *section,
                                    const struct mp_waiting *waiting,
                                    const struct mp_member *member, size_t depth);

/* The two functions after this one need its order. */
void mp_sort_site_rows(struct mp_site_arrivals *rows, size_t count);
/* How many rows, from the first, have its site. */
size_t mp_rows_of_site(const struct mp_site_arrivals *rows, size_t count);

/* Adds the rows up by member, into a barrier that is otherwise like `kind`. */
struct mp_barrier mp_barrier_of(struct mp_barrier kind, const struct mp_site_arrivals *rows,
                                size_t count);
/* Whether all members made the same number of calls, as those of one team do. */
bool mp_calls_are_even(const struct mp_barrier *barrier);

/* barriers.c: judges and keeps the barrier, or frees it if nobody waited there to speak of. */
void mp_keep_barrier(struct mp_barriers *barriers, struct mp_barrier barrier);

/* barrier_ranks.c */
bool mp_is_mpi_wait(const char *name);
void mp_add_rank(struct mp_barriers *barriers, const struct mp_section *section);
void mp_finish_ranks(struct mp_barriers *barriers);

/* barrier_threads.c */
void mp_add_thread_barriers(struct mp_barriers *barriers, const struct mp_section *section);

/* stragglers.c: sorts the arrivals, and fills in all that follows from them. */
void mp_find_stragglers(struct mp_barrier *barrier);
