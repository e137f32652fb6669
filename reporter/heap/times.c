#include "heap/times.h"

/* What a row and a `blocks` record both know. */
struct key {
    const struct mp_dump_function *function;
    struct mp_dump_frame caller;
    size_t size_class;
};

struct mp_call_times {
    struct key key;
    double calls, blocks, measured_ns;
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

struct mp_call_times *mp_call_times_new(struct mp_heap *heap, const struct mp_section *section)
{
    struct mp_call_times *times = NULL;
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        add_thread(&times, heap, section, thread);
    for (const struct mp_dump_blocks *blocks = section->heap->blocks; blocks;
         blocks = blocks->next) {
        struct mp_call_times *calls = calls_of(times, blocks);
        if (calls)
            calls->blocks += blocks->allocated.blocks;
    }
    for (const struct mp_call_times *calls = times; calls; calls = calls->hh.next)
        if (section->heap->gap && calls->blocks == 0 && calls->key.function->role == MP_ROLE_ALLOC)
            heap->unsampled_calls += calls->calls;
    return times;
}

void mp_call_times_share(struct mp_call_times *times, const struct mp_dump_blocks *blocks,
                         struct mp_heap_figures *figures)
{
    const struct mp_call_times *calls = calls_of(times, blocks);
    if (!calls || !calls->is_timed || calls->blocks == 0)
        return;
    struct mp_net net = mp_net_of(calls->measured_ns, &calls->probes);
    if (isnan(net.ns))
        return;
    double share = blocks->allocated.blocks / calls->blocks;
    /* Stacks that no sample caught may have had a part in these calls too. */
    double samples = (double)MP_MAX(blocks->samples, 1U);
    double doubt =
        blocks->allocated.variance > 0 ? 2 * sqrt(fmax(1 - share, 0) / samples) + 1 / samples : 0;
    figures->time = (struct mp_net){net.ns * share, (net.error_ns + fabs(net.ns) * doubt) * share};
    figures->timed_blocks = blocks->allocated.blocks;
}

void mp_call_times_free(struct mp_call_times *times)
{
    MP_FREE_TABLE(times);
}
