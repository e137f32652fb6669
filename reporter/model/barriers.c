#include "model/barrier_builder.h"

#include <inttypes.h>

enum { NAMED_STRAGGLERS = 3 };

struct mp_barriers *mp_barriers_new(struct mp_symbolizer *symbolizer)
{
    struct mp_barriers *barriers = mp_allocate(1, sizeof *barriers);
    barriers->least_wait_ns = MP_LEAST_BARRIER_NS;
    barriers->symbolizer = symbolizer;
    barriers->builder = mp_allocate(1, sizeof *barriers->builder);
    return barriers;
}

void mp_barriers_add(void *barriers, const struct mp_section *section)
{
    mp_add_rank(barriers, section);
    mp_add_thread_barriers(barriers, section);
}

void mp_keep_barrier(struct mp_barriers *barriers, struct mp_barrier barrier)
{
    if (barrier.arrivals.count > 1 && barrier.stack) {
        mp_find_stragglers(&barrier);
        if (isnan(barrier.wait_ns) ||
            barrier.wait_ns >= barriers->least_wait_ns * (double)barrier.arrivals.count) {
            *MP_PUSH(barriers->list) = barrier;
            return;
        }
    }
    free(barrier.arrivals.items);
}

static int compare_barriers(const void *a, const void *b)
{
    const struct mp_barrier *left = a, *right = b;
    int order = MP_COMPARE(right->stands_out, left->stands_out);
    order = order ? order : MP_COMPARE(right->gain_ns, left->gain_ns);
    order = order ? order : MP_COMPARE(fmax(right->wait_ns, 0), fmax(left->wait_ns, 0));
    order = order ? order : MP_COMPARE(left->kind, right->kind);
    order = order ? order : MP_COMPARE(left->pid, right->pid);
    return order ? order : strcmp(left->stack->identity, right->stack->identity);
}

void mp_barriers_finish(struct mp_barriers *barriers)
{
    mp_finish_ranks(barriers);
    MP_SORT(barriers->list, compare_barriers);
    if (barriers->list.count)
        mp_symbolizer_label(barriers->symbolizer);
}

void mp_barriers_free(struct mp_barriers *barriers)
{
    struct mp_barrier_builder *builder = barriers->builder;
    MP_EACH (barrier, barriers->list)
        free(barrier->arrivals.items);
    MP_EACH (member, builder->members) {
        free((*member)->name);
        free((*member)->work.items);
        free(*member);
    }
    for (struct mp_wait_site *site = builder->sites; site; site = site->hh.next)
        free(site->identity);
    MP_FREE_TABLE(builder->sites);
    MP_FREE_TABLE(builder->texts);
    free(builder->members.items);
    free(builder->mpi_rows.items);
    free(builder);
    free(barriers->list.items);
    free(barriers);
}

const struct mp_barrier *mp_job_barrier(const struct mp_barriers *barriers)
{
    for (size_t i = 0; barriers && i < barriers->list.count; i++)
        if (barriers->list.items[i].kind == MP_BARRIER_JOB)
            return &barriers->list.items[i];
    return NULL;
}

char *mp_stragglers_label(const struct mp_barrier *barrier)
{
    size_t count = barrier->stragglers;
    char *label = mp_sprintf("%s%s", mp_barrier_is_of_ranks(barrier) ? "rank" : "thread",
                             count > 1 ? "s" : "");
    for (size_t i = 0; i < count && i < NAMED_STRAGGLERS; i++) {
        const struct mp_member *member = barrier->arrivals.items[i].member;
        mp_append(&label, "%s %" PRIu64, !i ? "" : i + 1 == count ? " and" : ",", member->id);
        if (member->name && *member->name)
            mp_append(&label, " (%s)", member->name);
    }
    if (count > NAMED_STRAGGLERS)
        mp_append(&label, " and %zu more", count - NAMED_STRAGGLERS);
    if (barrier->rank >= 0)
        mp_append(&label, " of rank %" PRId64, barrier->rank);
    return label;
}

char *mp_barrier_label(const struct mp_barrier *barrier)
{
    const char *caller = barrier->stack->key;
    if (barrier->kind == MP_BARRIER_OMP_REGION)
        return mp_sprintf("the end of the parallel region in %s", caller);
    if (barrier->kind == MP_BARRIER_JOB && barrier->has_other_sites)
        return mp_sprintf("MPI, most of all in %s from %s", barrier->function, caller);
    char *label = mp_strdup(barrier->function);
    if (barrier->variable)
        mp_append(&label, "(%s)", barrier->variable);
    mp_append(&label, " from %s%s", caller, barrier->has_other_sites ? " and elsewhere" : "");
    return label;
}
