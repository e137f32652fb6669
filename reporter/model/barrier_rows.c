/* From a section's rows to each member's calls of each barrier. */
#include "model/barrier_builder.h"

#include "base/text.h"
#include "model/measuring.h"
#include "model/profile.h"
#include "profile/buckets.h"
#include "symbols/sites.h"

#include <inttypes.h>

/* A few calls show no spread. Each could be off by a few time slices. */
enum { LEAST_CALLS_FOR_SPREAD = 3 };
static const double time_slices_ns = 20e6;

static const char *kept(struct mp_barrier_builder *builder, const char *text)
{
    struct mp_kept_text *entry;
    size_t length = strlen(text);
    HASH_FIND(hh, builder->texts, text, length, entry);
    if (!entry) {
        entry = mp_allocate(1, sizeof *entry + length + 1);
        memcpy(entry->text, text, length + 1);
        HASH_ADD_KEYPTR(hh, builder->texts, entry->text, length, entry);
    }
    return entry->text;
}

/* The runtimes' own functions hold the waiting itself. */
static bool is_work(const struct mp_dump_function *function)
{
    return !mp_is_mpi_wait(function->name) && !mp_after(function->name, "MPI_Init") &&
           !mp_after(function->name, "GOMP_") && !mp_after(function->name, "__kmpc_") &&
           strcmp(function->name, "pthread_barrier_wait") != 0;
}

static void add_work(struct mp_barrier_builder *builder, const struct mp_section *section,
                     const struct mp_dump_thread *thread, struct mp_member *member)
{
    double *ticks = mp_allocate(section->function_count, sizeof *ticks);
    for (const struct mp_dump_row *row = thread->rows; row; row = row->next)
        ticks[row->function->index] +=
            ((double)row->time.sum - (double)row->recursive) * mp_dump_weight(row->sampling);
    for (const struct mp_dump_function *function = section->functions; function;
         function = function->next) {
        double ns = mp_section_ns(section, ticks[function->index]);
        if (ns < MP_LEAST_BARRIER_NS / 10 || !is_work(function))
            continue;
        char *readable = mp_function_readable(function);
        *MP_PUSH(member->work) =
            (struct mp_work){kept(builder, function->identity), kept(builder, readable), ns,
                             mp_role_is_idle(function->role)};
        free(readable);
    }
    free(ticks);
}

struct mp_member *mp_new_member(struct mp_barriers *barriers, const struct mp_section *section,
                                const struct mp_dump_thread *thread)
{
    struct mp_member *member = mp_allocate(1, sizeof *member);
    bool is_whole = !mp_section_is_partial(section) && section->end <= MP_END_EXEC;
    for (const struct mp_dump_remark *note = section->notes; note; note = note->next)
        is_whole &= strcmp(note->subject, "attached") != 0;
    for (const struct mp_dump_function *function = section->functions; function;
         function = function->next)
        is_whole &= !function->unmeasured;
    double ns =
        mp_section_ns(section, (double)section->clock.recorded - (double)section->clock.vacant);
    *member = (struct mp_member){
        .id = thread->tid,
        .recorded_ns = ns,
        .measuring_ns = section->clock.cost ? fmin(mp_section_measuring_ns(section), ns) : 0,
        .is_whole = is_whole,
        .has_others = thread->earlier || !thread->tid};
    for (const struct mp_dump_row *row = thread->rows; row; row = row->next)
        member->probes_ns +=
            mp_section_ns(section, (double)row->count * (double)section->clock.cost);
    add_work(barriers->builder, section, thread, member);
    *MP_PUSH(barriers->builder->members) = member;
    return member;
}

static double square(double value)
{
    return value * value;
}

static double variance_of(const struct mp_section *section, const struct mp_dump_histogram *time)
{
    if (!time->count)
        return 0;
    double mean = mp_section_ns(section, (double)time->sum / (double)time->count), sum = 0;
    if (time->count < LEAST_CALLS_FOR_SPREAD)
        sum = (double)time->count * square(fmin(mean, time_slices_ns));
    for (const struct mp_dump_bucket *at = time->buckets; at < time->buckets + time->bucket_count;
         at++)
        sum += (double)at->count *
               square(mp_section_ns(section, (double)mp_bucket_lowest(at->index)) - mean);
    return sum;
}

/* Its time is already in the call that the program made. The program's module is the first. */
static bool is_internal(const struct mp_dump_function *function, const struct mp_dump_site *site)
{
    const struct mp_dump_module *module =
        site && site->stack.count ? site->stack.items[0].module : NULL;
    return module && module->id != 1 && !strcmp(mp_base_name(module->path), function->object);
}

static struct mp_waiting waiting_of_row(const struct mp_section *section,
                                        const struct mp_dump_row *row)
{
    double weight = mp_dump_weight(row->sampling);
    double ns = mp_section_ns(section, (double)row->time.sum - (double)row->recursive) * weight;
    double variance = variance_of(section, &row->time) * square(weight);
    /* How many calls a sample has is chance too, and so is a stall. */
    if (row->time.count && (weight > 1 || row->sampling->stalls))
        variance += square(ns) / (double)row->time.count;
    struct mp_arrivals arrivals = {.calls = mp_dump_row_calls(row),
                                   .wait_ns = fmax(ns, 0),
                                   .variance = variance,
                                   .has_sample = row->sampling->sample && row->time.count};
    /* Any longer call would have been a stall. */
    if (row->skipped)
        arrivals.unseen_ns =
            (double)row->skipped * mp_one_rate(section, row->sampling->sample).stall_ns;
    return (struct mp_waiting){row->function, row->site, row->lock, arrivals,
                               row->function->skipped > 0};
}

mp_waitings mp_waitings_of(const struct mp_section *section, const struct mp_dump_thread *thread,
                           const bool *chosen)
{
    mp_waitings waitings = {0};
    for (const struct mp_dump_row *row = thread->rows; row; row = row->next)
        if (chosen[row->function->index] && !is_internal(row->function, row->site))
            *MP_PUSH(waitings) = waiting_of_row(section, row);
    /* A row has counted it already. */
    for (const struct mp_dump_open *open = thread->open; open; open = open->next) {
        double ns = mp_section_ns(section, (double)mp_open_recorded_ticks(section, open));
        if (chosen[open->function->index] && !is_internal(open->function, open->site))
            *MP_PUSH(waitings) = (struct mp_waiting){
                open->function, open->site, open->lock,
                .arrivals = {.wait_ns = ns, .variance = square(fmin(ns, time_slices_ns))}};
    }
    return waitings;
}

struct mp_site_arrivals mp_site_row(struct mp_barriers *barriers, const struct mp_section *section,
                                    const struct mp_waiting *waiting,
                                    const struct mp_member *member, size_t depth)
{
    struct mp_barrier_builder *builder = barriers->builder;
    struct mp_dump_stack stack = waiting->site ? waiting->site->stack : (struct mp_dump_stack){0};
    stack.count = MP_MIN(stack.count, depth);
    char *identity = mp_strdup(waiting->function->name);
    MP_EACH (frame, stack)
        mp_append(&identity, "\n%s %" PRIx64,
                  !frame->module             ? ""
                  : *frame->module->build_id ? frame->module->build_id
                                             : frame->module->path,
                  frame->address);
    struct mp_wait_site *site;
    HASH_FIND_STR(builder->sites, identity, site);
    if (site) {
        free(identity);
    } else {
        site = mp_allocate(1, sizeof *site);
        site->identity = identity;
        site->function = kept(builder, waiting->function->name);
        site->number = HASH_COUNT(builder->sites);
        HASH_ADD_KEYPTR(hh, builder->sites, identity, strlen(identity), site);
    }
    site->wait_ns += waiting->arrivals.wait_ns;
    if (!site->stack && site->wait_ns >= barriers->least_wait_ns)
        site->stack = mp_symbolize_stack(barriers->symbolizer, section, &stack);
    struct mp_site_arrivals row = {site, waiting->arrivals, waiting->estimated};
    row.arrivals.member = member;
    return row;
}

static int compare_sites(const void *a, const void *b)
{
    return MP_COMPARE(((const struct mp_site_arrivals *)a)->site->number,
                      ((const struct mp_site_arrivals *)b)->site->number);
}

static int compare_members(const void *a, const void *b)
{
    const struct mp_member *left = ((const struct mp_arrivals *)a)->member;
    const struct mp_member *right = ((const struct mp_arrivals *)b)->member;
    int order = MP_COMPARE(left->id, right->id);
    return order ? order : MP_COMPARE((uintptr_t)left, (uintptr_t)right);
}

void mp_sort_site_rows(struct mp_site_arrivals *rows, size_t count)
{
    if (count)
        qsort(rows, count, sizeof *rows, compare_sites);
}

size_t mp_rows_of_site(const struct mp_site_arrivals *rows, size_t count)
{
    size_t same = 1;
    while (same < count && rows[same].site == rows->site)
        same++;
    return same;
}

static void name_by_main_site(struct mp_barrier *barrier, const struct mp_site_arrivals *rows,
                              size_t count)
{
    double most_ns = -1;
    for (size_t at = 0; at < count;) {
        const struct mp_wait_site *site = rows[at].site;
        double ns = 0;
        for (; at < count && rows[at].site == site; at++)
            ns += rows[at].arrivals.wait_ns;
        if (!site->stack)
            continue;
        barrier->has_other_sites |=
            barrier->stack && (barrier->function != site->function ||
                               strcmp(barrier->stack->identity, site->stack->identity) != 0);
        if (ns > most_ns) {
            most_ns = ns;
            barrier->function = site->function;
            barrier->stack = site->stack;
        }
    }
}

struct mp_barrier mp_barrier_of(struct mp_barrier kind, const struct mp_site_arrivals *rows,
                                size_t count)
{
    struct mp_barrier barrier = kind;
    name_by_main_site(&barrier, rows, count);
    MP_VECTOR(struct mp_arrivals) all = {0};
    for (size_t i = 0; i < count; i++) {
        *MP_PUSH(all) = rows[i].arrivals;
        barrier.estimated |= rows[i].estimated;
        const struct mp_member *member = rows[i].arrivals.member;
        barrier.run_ns = fmax(barrier.run_ns, member->recorded_ns - member->measuring_ns);
    }
    MP_SORT(all, compare_members);
    struct mp_arrivals *sum = NULL;
    MP_EACH (part, all) {
        if (!sum || sum->member != part->member)
            (sum = MP_PUSH(barrier.arrivals))->member = part->member;
        sum->calls += part->calls;
        sum->wait_ns += part->wait_ns;
        sum->variance += part->variance;
        sum->has_sample |= part->has_sample;
        sum->unseen_ns = sum->has_sample ? 0 : sum->unseen_ns + part->unseen_ns;
    }
    free(all.items);
    return barrier;
}

bool mp_calls_are_even(const struct mp_barrier *barrier)
{
    double least = INFINITY, most = 0;
    bool is_whole = true;
    MP_EACH (arrivals, barrier->arrivals) {
        least = fmin(least, arrivals->calls);
        most = fmax(most, arrivals->calls);
        is_whole &= arrivals->member->is_whole;
    }
    /* A recording may begin or end while some have arrived and others have not. */
    return most - least < (is_whole ? 0.5 : 1.5);
}
