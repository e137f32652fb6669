#include "heap/times.h"

#include "heap/gather.h"
#include "model/sampled_time.h"

/* What a row and a `blocks` record both know. */
struct key {
    const struct mp_dump_function *function;
    struct mp_dump_frame caller;
    size_t size_class;
};

struct mp_call_times {
    struct key key;
    double calls, measured_ns;
    struct mp_sampled_time sampled;
    double variance, corrected_ns; /* of that time; and the sum of its parts without their excess */
    size_t records;
    bool is_timed;
    struct mp_probe_time probes;
    UT_hash_handle hh;
};

static struct mp_call_times *find(struct mp_call_times *times, const struct key *key)
{
    struct mp_call_times *found;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the key has no padding */
    HASH_FIND(hh, times, key, sizeof *key, found);
    return found;
}

static struct mp_call_times *calls_of(struct mp_call_times *times,
                                      const struct mp_dump_blocks *blocks)
{
    if (!blocks->stack || !blocks->stack->stack.count)
        return NULL;
    return find(times,
                &(struct key){blocks->function, blocks->stack->stack.items[0], blocks->size_class});
}

static void add_row(struct mp_call_times **times, const struct mp_section *section,
                    const struct mp_dump_row *row)
{
    struct key key = {.function = row->function, .size_class = row->size_class};
    if (row->site && row->site->stack.count)
        key.caller = row->site->stack.items[0];
    struct mp_call_times *calls = find(*times, &key);
    if (!calls) {
        calls = mp_allocate(1, sizeof *calls);
        calls->key = key;
        HASH_ADD(hh, *times, key, sizeof key, calls);
    }
    calls->calls += mp_dump_row_calls(row);
    /* A stall stands for no other call. */
    calls->is_timed |= row->time.count && (row->sampling->sample || !row->function->skipped);
    calls->measured_ns += mp_section_ns(section, (double)row->time.sum - (double)row->recursive) *
                          mp_dump_weight(row->sampling);
    struct mp_row_probes probes = mp_probes_of_calls(section, row);
    mp_probe_time_add(&calls->probes, &probes.total);
}

static struct mp_stats *total_for(struct mp_heap *heap, const struct mp_dump_function *function)
{
    return function->role == MP_ROLE_ALLOC  ? &heap->allocating
           : function->role == MP_ROLE_FREE ? &heap->freeing
                                            : NULL;
}

static void add_thread(struct mp_call_times **times, struct mp_heap *heap,
                       const struct mp_section *section, const struct mp_dump_thread *thread)
{
    for (const struct mp_dump_row *row = thread->rows; row; row = row->next) {
        if (row->forwarded)
            continue;
        struct mp_stats *total = total_for(heap, row->function);
        if (total)
            mp_stats_add_row(total, section, row);
        if (mp_role_has_size(row->function->role))
            add_row(times, section, row);
    }
    for (const struct mp_dump_skipped *skipped = thread->skipped; skipped; skipped = skipped->next)
        if (total_for(heap, skipped->function))
            mp_stats_add_skipped(total_for(heap, skipped->function), skipped);
}

static struct mp_sampled_time sampled_in(const struct mp_section *section,
                                         const struct mp_dump_blocks *blocks)
{
    return (struct mp_sampled_time){blocks->allocated.blocks,
                                    mp_section_ns(section, blocks->ticks)};
}

static double variance_in(const struct mp_section *section, const struct mp_dump_blocks *blocks)
{
    return pow(mp_section_ns(section, sqrt(blocks->ticks_variance)), 2);
}

static double corrected_ns(const struct mp_call_times *calls, struct mp_sampled_time part)
{
    return mp_time_less_excess(part, calls->sampled,
                               mp_net_of(calls->measured_ns, &calls->probes).ns);
}

static void add_samples(struct mp_call_times *times, const struct mp_section *section)
{
    const struct mp_dump_blocks *blocks;
    for (blocks = section->heap->blocks; blocks; blocks = blocks->next) {
        struct mp_call_times *calls = calls_of(times, blocks);
        if (!calls)
            continue;
        calls->sampled.calls += blocks->allocated.blocks;
        calls->sampled.ns += sampled_in(section, blocks).ns;
        calls->variance += variance_in(section, blocks);
        calls->records++;
    }
    for (blocks = section->heap->blocks; blocks; blocks = blocks->next) {
        struct mp_call_times *calls = calls_of(times, blocks);
        if (calls)
            calls->corrected_ns += corrected_ns(calls, sampled_in(section, blocks));
    }
}

struct mp_call_times *mp_call_times_new(struct mp_heap *heap, const struct mp_section *section)
{
    struct mp_call_times *times = NULL;
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        add_thread(&times, heap, section, thread);
    add_samples(times, section);
    for (const struct mp_call_times *calls = times; calls; calls = calls->hh.next)
        if (section->heap->gap && calls->sampled.calls == 0 &&
            calls->key.function->role == MP_ROLE_ALLOC)
            heap->unsampled_calls += calls->calls;
    return times;
}

/* How far off a part of the site's `whole_ns` may be, for resting on samples. */
static double error_of_share(const struct mp_call_times *calls, struct mp_sampled_time part,
                             double variance, double share, double whole_ns)
{
    double of_others = fmax(calls->variance - variance, 0);
    double chance =
        MP_HEAP_DEVIATIONS * sqrt(pow(1 - share, 2) * variance + pow(share, 2) * of_others);
    double missed = whole_ns - calls->sampled.ns, part_of_calls = part.calls / calls->sampled.calls;
    /* Rare long calls that no sample caught may be anyone's. An excess may not be equal for all. */
    return chance + (missed > 0 ? missed * fmax(share, 1 - share)
                                : -missed * fmin(part_of_calls, 1 - part_of_calls));
}

void mp_call_times_share(struct mp_call_times *times, const struct mp_section *section,
                         const struct mp_dump_blocks *blocks, struct mp_heap_figures *figures)
{
    const struct mp_call_times *calls = calls_of(times, blocks);
    if (!calls || !calls->is_timed || calls->sampled.calls == 0)
        return;
    struct mp_net net = mp_net_of(calls->measured_ns, &calls->probes);
    if (isnan(net.ns))
        return;
    struct mp_sampled_time part = sampled_in(section, blocks);
    double part_of_calls = part.calls / calls->sampled.calls, whole_ns = fabs(net.ns);
    double share =
        calls->corrected_ns > 0 ? corrected_ns(calls, part) / calls->corrected_ns : part_of_calls;
    figures->shares_time = calls->records > 1;
    double doubt = figures->shares_time
                       ? error_of_share(calls, part, variance_in(section, blocks), share, whole_ns)
                       : 0;
    /* Stacks that no sample caught may have had a part in these calls too. */
    if (blocks->allocated.variance > 0)
        doubt += share * whole_ns / (double)MP_MAX(blocks->samples, 1U);
    figures->time =
        (struct mp_net){net.ns * share, net.error_ns * part_of_calls + fmin(doubt, whole_ns)};
    figures->timed_blocks = blocks->allocated.blocks;
}

void mp_call_times_free(struct mp_call_times *times)
{
    MP_FREE_TABLE(times);
}
