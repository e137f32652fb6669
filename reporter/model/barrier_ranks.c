/* The waits of an MPI job: all of them together, and each collective that every rank enters. */
#include "model/barrier_builder.h"

#include "base/text.h"

/* No rank leaves one of these before all have entered it. */
static const char *const collectives[] = {"Barrier",  "Allreduce",      "Allgather", "Alltoall",
                                          "Finalize", "Reduce_scatter", "Win_fence"};
static const char *const other_waits[] = {
    "Wait",    "Test", "Probe",  "Mprobe",    "Iprobe",   "Improbe",   "Recv",
    "Mrecv",   "Send", "Ssend",  "Rsend",     "Bcast",    "Reduce",    "Gather",
    "Scatter", "Scan", "Exscan", "Neighbor_", "Win_wait", "Win_start", "Win_complete"};
/* These start like one of the above, and wait for nobody. */
static const char *const local_calls[] = {"Finalized", "Reduce_local", "Test_cancelled"};

static bool is_among(const char *name, const char *const *prefixes, size_t count)
{
    name = mp_after(name + (*name == 'P'), "MPI_");
    for (size_t i = 0; name && i < count; i++)
        if (mp_after(name, prefixes[i]))
            return true;
    return false;
}

#define IS_AMONG(name, prefixes) is_among(name, prefixes, MP_COUNT(prefixes))

bool mp_is_mpi_wait(const char *name)
{
    return (IS_AMONG(name, collectives) || IS_AMONG(name, other_waits)) &&
           !IS_AMONG(name, local_calls) && !strstr(name, "_init");
}

static double total_ns(const mp_waitings *waitings)
{
    double ns = 0;
    MP_EACH (waiting, *waitings)
        ns += waiting->arrivals.wait_ns;
    return ns;
}

void mp_add_rank(struct mp_barriers *barriers, const struct mp_section *section)
{
    if (section->rank < 0)
        return;
    bool *chosen = mp_allocate(section->function_count, sizeof *chosen);
    for (const struct mp_dump_function *function = section->functions; function;
         function = function->next) {
        chosen[function->index] = mp_is_mpi_wait(function->name);
        if (chosen[function->index] && function->unmeasured)
            barriers->builder->mpi_reason = "MPI's functions were not measured throughout";
    }
    /* Threads that wait at the same time lose the rank that time only once. */
    mp_waitings longest = {0};
    const struct mp_dump_thread *waiter = NULL;
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next) {
        mp_waitings waitings = mp_waitings_of(section, thread, chosen);
        bool is_longer = waitings.count && (!waiter || total_ns(&waitings) > total_ns(&longest));
        free(is_longer ? longest.items : waitings.items);
        longest = is_longer ? waitings : longest;
        waiter = is_longer ? thread : waiter;
    }
    free(chosen);
    if (!waiter)
        return;
    struct mp_member *member = mp_new_member(barriers, section, waiter);
    member->id = (uint64_t)section->rank;
    MP_EACH (waiting, longest) {
        struct mp_site_arrivals row = mp_site_row(barriers, section, waiting, member, SIZE_MAX);
        *MP_PUSH(barriers->builder->mpi_rows) = row;
    }
    free(longest.items);
}

static bool has_a_rank_twice(const struct mp_barrier *job)
{
    for (size_t i = 1; i < job->arrivals.count; i++)
        if (job->arrivals.items[i].member->id == job->arrivals.items[i - 1].member->id)
            return true;
    return false;
}

void mp_finish_ranks(struct mp_barriers *barriers)
{
    mp_site_rows *rows = &barriers->builder->mpi_rows;
    mp_sort_site_rows(rows->items, rows->count);
    struct mp_barrier kind = {
        .kind = MP_BARRIER_JOB, .rank = -1, .reason = barriers->builder->mpi_reason};
    struct mp_barrier job = mp_barrier_of(kind, rows->items, rows->count);
    if (has_a_rank_twice(&job))
        job.reason = "the dumps are of several jobs";
    kind.kind = MP_BARRIER_COLLECTIVE;
    for (size_t at = 0, count; !job.reason && at < rows->count; at += count) {
        count = mp_rows_of_site(rows->items + at, rows->count - at);
        if (!IS_AMONG(rows->items[at].site->function, collectives))
            continue;
        struct mp_barrier collective = mp_barrier_of(kind, rows->items + at, count);
        if (job.has_other_sites && collective.arrivals.count == job.arrivals.count &&
            mp_calls_are_even(&collective))
            mp_keep_barrier(barriers, collective);
        else
            free(collective.arrivals.items);
    }
    mp_keep_barrier(barriers, job);
}
