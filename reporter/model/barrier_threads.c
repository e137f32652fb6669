/* The barriers of one process: pthread's, OpenMP's, and the ends of parallel regions. */
#include "model/barrier_builder.h"

#include "base/text.h"
#include "profile/openmp.h"
#include "symbols/sites.h"

enum use { NONE, PTHREAD, OMP_BARRIER, OMP_FORK, OMP_BODY };

struct entry {
    enum use use;
    uint64_t scope; /* calls of different scopes are never of one barrier */
    const struct mp_dump_lock *lock;
    const struct mp_dump_thread *thread;
    struct mp_site_arrivals row;
};
typedef MP_VECTOR(struct entry) entries;

static const char uneven_calls[] = "the threads came to it different numbers of times";

static enum use use_of(const char *name)
{
    if (!strcmp(name, "pthread_barrier_wait"))
        return PTHREAD;
    const char *suffix = strchr(name, '.');
    if (suffix && !strcmp(suffix, MP_OMP_BODY_SUFFIX))
        return mp_after(name, "GOMP_") || mp_after(name, "__kmpc_") ? OMP_BODY : NONE;
    enum mp_omp_entry entry = mp_omp_entry_of(name);
    return mp_omp_is_fork(entry) ? OMP_FORK : entry == MP_OMP_BARRIER ? OMP_BARRIER : NONE;
}

static bool makes_tasks(const char *name)
{
    return (mp_after(name, "GOMP_task") || mp_after(name, "__kmpc_omp_task") ||
            mp_after(name, "__kmpc_taskloop")) &&
           !strstr(name, "wait") && !strstr(name, "group") && !strstr(name, "yield");
}

/* Why the process's OpenMP threads cannot be compared, or NULL. */
static const char *omp_reason(const struct mp_section *section, const entries *all)
{
    bool sees_tasks = false;
    for (const struct mp_dump_function *function = section->functions; function;
         function = function->next) {
        if (makes_tasks(function->name) && function->calls)
            return "threads may run tasks at a barrier, which cannot be told from waiting";
        sees_tasks |= makes_tasks(function->name);
    }
    if (!sees_tasks)
        return "it is not known whether threads ran tasks there; measure all of @omp";
    const struct mp_dump_thread *forker = NULL;
    MP_EACH (entry, *all) {
        if (entry->use == OMP_FORK && forker && entry->thread != forker)
            return "several threads start parallel regions, and their teams cannot be told apart";
        forker = entry->use == OMP_FORK ? entry->thread : forker;
    }
    return NULL;
}

/* A fork and its body have one site. */
static uint64_t scope_of(enum use use, const struct mp_waiting *waiting)
{
    if (use == PTHREAD)
        return waiting->lock->index;
    if (use == OMP_BARRIER)
        return 0;
    const struct mp_dump_frame *frame = waiting->site->stack.items;
    return frame->address + (frame->module ? (uint64_t)frame->module->index << 48 : 0);
}

static entries entries_of(struct mp_barriers *barriers, const struct mp_section *section)
{
    enum use *uses = mp_allocate(section->function_count, sizeof *uses);
    bool *chosen = mp_allocate(section->function_count, sizeof *chosen), any = false;
    for (const struct mp_dump_function *function = section->functions; function;
         function = function->next) {
        uses[function->index] = function->calls ? use_of(function->name) : NONE;
        any |= chosen[function->index] = uses[function->index] != NONE;
    }
    entries all = {0};
    for (const struct mp_dump_thread *thread = section->threads; any && thread;
         thread = thread->next) {
        mp_waitings waitings = mp_waitings_of(section, thread, chosen);
        struct mp_member *member = NULL;
        MP_EACH (waiting, waitings) {
            enum use use = uses[waiting->function->index];
            /* Overflow rows are of no one barrier. */
            if (use == PTHREAD ? !waiting->lock : !waiting->site || !waiting->site->stack.count)
                continue;
            if (!member)
                (member = mp_new_member(barriers, section, thread))->name = mp_strdup(thread->name);
            struct entry entry = {use, scope_of(use, waiting), waiting->lock, thread,
                                  mp_site_row(barriers, section, waiting, member, 1)};
            *MP_PUSH(all) = entry;
        }
        free(waitings.items);
    }
    free(chosen);
    free(uses);
    return all;
}

static int compare_scopes(const void *a, const void *b)
{
    const struct entry *left = a, *right = b;
    int order = MP_COMPARE(MP_MIN(left->use, OMP_FORK), MP_MIN(right->use, OMP_FORK));
    return order ? order : MP_COMPARE(left->scope, right->scope);
}

static mp_site_rows rows_of(const struct entry *scope, size_t count, enum use use)
{
    mp_site_rows rows = {0};
    for (size_t i = 0; i < count; i++)
        if (scope[i].use == use)
            *MP_PUSH(rows) = scope[i].row;
    mp_sort_site_rows(rows.items, rows.count);
    return rows;
}

static void keep(struct mp_barriers *barriers, struct mp_barrier barrier)
{
    MP_EACH (arrivals, barrier.arrivals)
        if (arrivals->member->has_others && !barrier.reason)
            barrier.reason = "finished threads share a row";
    if (!barrier.reason && !mp_calls_are_even(&barrier))
        barrier.reason = uneven_calls;
    mp_keep_barrier(barriers, barrier);
}

/*
 * A site that all threads pass equally often is a barrier of its own. The rest are taken together:
 * threads may come to one barrier from different places, or from a compiler's copies of one.
 */
static void add_by_site(struct mp_barriers *barriers, struct mp_barrier kind, mp_site_rows rows)
{
    struct mp_barrier all = mp_barrier_of(kind, rows.items, rows.count);
    mp_site_rows rest = {0};
    for (size_t at = 0, count; at < rows.count; at += count) {
        count = mp_rows_of_site(rows.items + at, rows.count - at);
        struct mp_barrier one = mp_barrier_of(kind, rows.items + at, count);
        if (one.arrivals.count == all.arrivals.count && mp_calls_are_even(&one)) {
            keep(barriers, one);
            continue;
        }
        free(one.arrivals.items);
        for (size_t i = 0; i < count; i++)
            *MP_PUSH(rest) = rows.items[at + i];
    }
    keep(barriers, mp_barrier_of(kind, rest.items, rest.count));
    free(all.arrivals.items);
    free(rest.items);
    free(rows.items);
}

/* Teams may follow each other at one barrier. In one team, nobody leaves before all have come. */
static bool has_several_teams(const struct mp_section *section, const struct entry *scope,
                              size_t count)
{
    uint64_t last_arrival = 0, first_departure = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const struct mp_dump_call *last = NULL;
        for (const struct mp_dump_call *call = scope[i].thread->recent; call; call = call->next)
            if (call->argument == scope->lock->address && use_of(call->function->name) == PTHREAD)
                last = call;
        if (last && scope[i].row.arrivals.member->is_whole && !scope[i].thread->open) {
            last_arrival = MP_MAX(last_arrival, last->start);
            first_departure = MP_MIN(first_departure, last->start + last->duration);
        }
    }
    return mp_section_ns(section, (double)last_arrival - (double)first_departure) >
           MP_LEAST_BARRIER_NS;
}

static void add_pthread_barrier(struct mp_barriers *barriers, const struct mp_section *section,
                                struct mp_barrier kind, const struct entry *scope, size_t count)
{
    const struct mp_dump_lock *lock = scope->lock;
    double wait_ns = 0;
    for (size_t i = 0; i < count; i++)
        wait_ns += scope[i].row.arrivals.wait_ns;
    if (wait_ns < barriers->least_wait_ns)
        return;
    kind.kind = MP_BARRIER_PTHREAD;
    kind.reason = lock->partial ? "some of its calls were not kept apart"
                  : has_several_teams(section, scope, count) ? "several teams of threads used it"
                                                             : NULL;
    if (lock->module) {
        struct mp_dump_frame place = {lock->module, lock->address - lock->module->bias};
        kind.variable = mp_symbolize_data(barriers->symbolizer, mp_frame_address(section, place));
    }
    add_by_site(barriers, kind, rows_of(scope, count, PTHREAD));
}

/* A body is timed from the fork, so what it lacks of the fork's time was spent at the barrier. */
static void add_region(struct mp_barriers *barriers, struct mp_barrier kind,
                       const struct entry *scope, size_t count)
{
    struct mp_arrivals region = {0};
    const struct mp_wait_site *site = NULL;
    for (size_t i = 0; i < count; i++) {
        if (scope[i].use != OMP_FORK)
            continue;
        site = scope[i].row.site;
        region.calls += scope[i].row.arrivals.calls;
        region.wait_ns += scope[i].row.arrivals.wait_ns;
    }
    if (!site)
        return;
    kind.kind = MP_BARRIER_OMP_REGION;
    mp_site_rows bodies = rows_of(scope, count, OMP_BODY);
    struct mp_barrier barrier = mp_barrier_of(kind, bodies.items, bodies.count);
    free(bodies.items);
    barrier.function = site->function;
    bool is_known = true;
    MP_EACH (arrivals, barrier.arrivals) {
        is_known &= fabs(arrivals->calls - region.calls) < (arrivals->member->is_whole ? 0.5 : 1.5);
        arrivals->wait_ns = fmax(region.wait_ns - arrivals->wait_ns, 0);
    }
    if (!is_known) {
        barrier.reason = barrier.reason ? barrier.reason : uneven_calls;
        MP_EACH (arrivals, barrier.arrivals)
            arrivals->wait_ns = NAN;
    }
    keep(barriers, barrier);
}

void mp_add_thread_barriers(struct mp_barriers *barriers, const struct mp_section *section)
{
    entries all = entries_of(barriers, section);
    if (!all.count)
        return;
    struct mp_barrier kind = {.kind = MP_BARRIER_OMP,
                              .pid = section->pid,
                              .rank = section->rank,
                              .reason = omp_reason(section, &all)};
    MP_SORT(all, compare_scopes);
    for (size_t at = 0, count; at < all.count; at += count) {
        const struct entry *scope = all.items + at;
        for (count = 1; at + count < all.count && !compare_scopes(scope, scope + count);)
            count++;
        if (scope->use == PTHREAD)
            add_pthread_barrier(barriers, section, kind, scope, count);
        else if (scope->use == OMP_BARRIER)
            add_by_site(barriers, kind, rows_of(scope, count, OMP_BARRIER));
        else
            add_region(barriers, kind, scope, count);
    }
    free(all.items);
}
