#include "model/origins.h"

#include "base/text.h"
#include "dump/heap_records.h"
#include "model/sampled_time.h"
#include "symbols/sites.h"

/* With fewer samples, each stands for itself alone. */
enum { LEAST_SAMPLES = 3 };
/* Samples that stand for less of the calls, or of the time, say nothing of the rest. */
#define LEAST_COVERED 0.5
/* Samples of quick calls that come to so many times the whole include one that was interrupted. */
#define LONGEST_QUICK_NS 1e3
#define MOST_EXCESS 4

/* Its shares are in calls and nanoseconds. */
struct evidence {
    MP_VECTOR(struct mp_share) shares;
    double calls, ns, samples;
};

struct key {
    const struct mp_dump_function *function;
    const struct mp_dump_site *deep_site; /* under MONITORPROF_DEPTH */
    struct mp_dump_frame caller;
    uint64_t size_class, contended, forwarded;
};

struct bundle {
    struct key key;
    struct mp_bundle bundle;
    const struct mp_dump_site *site;
    struct evidence of_calls, of_heap;
    UT_hash_handle hh;
};

struct job {
    struct mp_symbolizer *symbolizer;
    const struct mp_section *section;
    enum mp_share_depth depth;
    struct bundle *bundles;
};

static void add_evidence(struct evidence *evidence, const struct mp_dump_full_stack *stack,
                         struct mp_share share)
{
    share.stack = stack ? &stack->stack : NULL;
    share.is_whole = stack && !stack->is_cut;
    *MP_PUSH(evidence->shares) = share;
    evidence->calls += share.calls;
    evidence->ns += share.time;
    evidence->samples += (double)share.samples;
}

static struct bundle *find(const struct job *job, const struct key *key)
{
    struct bundle *bundle;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the key has no padding */
    HASH_FIND(hh, job->bundles, key, sizeof *key, bundle);
    return bundle;
}

static void add_row(struct job *job, const struct mp_dump_row *row)
{
    const struct mp_dump_site *site = row->site && row->site->stack.count ? row->site : NULL;
    struct key key = {.function = row->function,
                      .deep_site = site && site->stack.count > 1 ? site : NULL,
                      .caller = site ? site->stack.items[0] : (struct mp_dump_frame){0},
                      .size_class = row->size_class,
                      .contended = row->contended,
                      .forwarded = row->forwarded};
    struct bundle *bundle = find(job, &key);
    if (!bundle) {
        bundle = mp_allocate(1, sizeof *bundle);
        *bundle = (struct bundle){.key = key, .bundle.function = row->function, .site = site};
        HASH_ADD(hh, job->bundles, key, sizeof key, bundle);
    }
    mp_stats_add_row(&bundle->bundle.stats, job->section, row);
    mp_stats_share_skipped(&bundle->bundle.stats, row);
    double weight = mp_dump_weight(row->sampling);
    for (const struct mp_dump_origin *origin = row->origins; origin; origin = origin->next)
        /* A wait that was sampled for its length alone is still a call. */
        add_evidence(&bundle->of_calls, origin->stack,
                     (struct mp_share){.calls = fmax(origin->calls, 1) * weight,
                                       .time = mp_section_ns(job->section, origin->ticks) * weight,
                                       .samples = MP_MAX(origin->samples, 1U)});
}

static void add_blocks(struct job *job, const struct mp_dump_blocks *blocks)
{
    if (!blocks->stack || !blocks->stack->stack.count || !(blocks->allocated.blocks > 0))
        return;
    struct key key = {.function = blocks->function,
                      .caller = blocks->stack->stack.items[0],
                      .size_class = blocks->size_class};
    struct bundle *bundle = find(job, &key);
    if (!bundle)
        return;
    /* The rows' times include the probes. */
    const struct mp_stats *stats = &bundle->bundle.stats;
    double probe_ns = stats->time.weight > 0 ? stats->total_probes.ns / stats->time.weight : 0;
    double calls = blocks->allocated.blocks, ns = mp_section_ns(job->section, blocks->ticks);
    add_evidence(&bundle->of_heap, blocks->stack,
                 (struct mp_share){
                     .calls = calls, .time = ns + calls * probe_ns, .samples = blocks->samples});
}

static double calls_of(const struct bundle *bundle)
{
    return (double)bundle->bundle.stats.calls + bundle->bundle.stats.shared_calls;
}

static const struct mp_stack *origin_of_site(const struct job *job, const struct bundle *bundle)
{
    return mp_origin_line(job->symbolizer, job->section,
                          bundle->site ? &bundle->site->stack : &(struct mp_dump_stack){0});
}

/* Only its callers can show that a function without a name is part of a wrapper. */
static bool is_own_site(const struct job *job, const struct bundle *bundle,
                        const struct evidence *evidence)
{
    const struct mp_stack *origin = origin_of_site(job, bundle);
    if (!mp_stack_is_own(origin) || origin->frames->has_name)
        return mp_stack_is_own(origin);
    MP_EACH (share, evidence->shares)
        if (share->stack && mp_origin_line(job->symbolizer, job->section, share->stack) != origin)
            return false;
    return true;
}

/* What the samples are parts of. */
static double whole_for(double sampled, double recorded)
{
    return sampled >= LEAST_COVERED * recorded ? sampled : recorded;
}

static double time_of(const struct bundle *bundle, const struct evidence *evidence,
                      const struct mp_share *share)
{
    /* Waits are sampled by their length, and are too long to be slowed by it. */
    if (bundle->key.contended)
        return share->time;
    return mp_time_less_excess((struct mp_sampled_time){share->calls, share->time},
                               (struct mp_sampled_time){evidence->calls, evidence->ns},
                               bundle->bundle.stats.time.sum);
}

static void add_sampled(struct bundle *bundle, const struct evidence *evidence)
{
    const struct mp_stats *stats = &bundle->bundle.stats;
    bool are_few = evidence->samples < LEAST_SAMPLES;
    double calls = are_few ? fmax(calls_of(bundle), evidence->samples)
                           : whole_for(evidence->calls, calls_of(bundle));
    double ns = 0;
    MP_EACH (each, evidence->shares)
        ns += time_of(bundle, evidence, each);
    bool has_outlier =
        mp_mean(&stats->time) < LONGEST_QUICK_NS && evidence->ns > MOST_EXCESS * stats->time.sum;
    bool is_timed = ns > 0 && (bundle->key.contended || (!are_few && !has_outlier));
    MP_EACH (each, evidence->shares) {
        if (!each->stack || !(calls > 0))
            continue;
        struct mp_share *share = MP_PUSH(bundle->bundle.shares);
        *share = *each;
        share->calls = (are_few ? (double)each->samples : each->calls) / calls;
        share->time = is_timed ? time_of(bundle, evidence, each) / whole_for(ns, stats->time.sum)
                               : share->calls;
    }
    bundle->bundle.is_counted = !stats->estimated && evidence->samples == calls_of(bundle) &&
                                evidence->calls == evidence->samples;
}

static void add_rest(struct bundle *bundle)
{
    const double rounding = 1e-9;
    struct mp_share rest = {
        .stack = bundle->site ? &bundle->site->stack : NULL, .calls = 1, .time = 1};
    MP_EACH (share, bundle->bundle.shares) {
        rest.calls = fmax(rest.calls - share->calls, 0);
        rest.time = fmax(rest.time - share->time, 0);
    }
    bundle->bundle.is_counted |= !bundle->bundle.shares.count;
    if (rest.calls > rounding || rest.time > rounding)
        *MP_PUSH(bundle->bundle.shares) = rest;
}

static void share_by_samples(const struct job *job, struct bundle *bundle)
{
    /* A short run has more samples in the heap. */
    bool heap_knows_more = bundle->of_heap.samples > bundle->of_calls.samples &&
                           bundle->of_heap.calls >= LEAST_COVERED * calls_of(bundle);
    const struct evidence *evidence = heap_knows_more ? &bundle->of_heap : &bundle->of_calls;
    if (job->depth == MP_TO_START || !is_own_site(job, bundle, evidence))
        add_sampled(bundle, evidence);
    add_rest(bundle);
}

static bool is_operator(const char *symbol)
{
    return mp_after(symbol, "_Zn") || mp_after(symbol, "_Zd");
}

/* Such a call joins the operator's, and is never sampled itself. */
static bool is_for_operator(const struct job *job, const struct bundle *bundle)
{
    if (!bundle->key.forwarded || !bundle->site)
        return false;
    const struct mp_stack *origin = origin_of_site(job, bundle);
    const char *name =
        mp_symbolize_function(job->symbolizer, mp_frame_address(job->section, bundle->key.caller));
    return !mp_stack_is_own(origin) && name && mp_after(name, "operator ");
}

/* Whether the standard library's operator ends up calling the other function. */
static bool leads_to(const struct key *outer, const struct key *inner)
{
    const char *from = outer->function->name, *to = inner->function->name;
    if (!is_operator(from) || outer->forwarded || outer->function == inner->function ||
        outer->function->role != inner->function->role || outer->size_class != inner->size_class)
        return false;
    bool is_for_arrays = is_operator(to) && to[strlen("_Zn")] == 'a';
    return (!is_for_arrays || from[strlen("_Zn")] == 'a') &&
           (!strstr(from, "align") == !strstr(to, "align") || !strcmp(to, "free"));
}

static void share_as_operators(const struct job *job, struct bundle *bundle)
{
    double calls = 0, ns = 0;
    bool are_counted = true;
    for (const struct bundle *outer = job->bundles; outer; outer = outer->hh.next) {
        if (!leads_to(&outer->key, &bundle->key) || !(calls_of(outer) > 0))
            continue;
        /* The two share their readings of the clock. */
        double outer_ns = fmax(outer->bundle.stats.time.sum, calls_of(outer));
        calls += calls_of(outer);
        ns += outer_ns;
        are_counted &= outer->bundle.is_counted && !outer->bundle.stats.estimated;
        MP_EACH (each, outer->bundle.shares) {
            struct mp_share *share = MP_PUSH(bundle->bundle.shares);
            *share = *each;
            share->calls *= calls_of(outer);
            share->time *= outer_ns;
        }
    }
    MP_EACH (share, bundle->bundle.shares) {
        share->calls /= whole_for(calls, calls_of(bundle));
        share->time *= calls / whole_for(calls, calls_of(bundle)) / ns;
    }
    bundle->bundle.is_counted = are_counted && calls == calls_of(bundle);
    add_rest(bundle);
}

void mp_visit_bundles(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                      enum mp_share_depth depth, mp_bundle_visitor *visit, void *context)
{
    struct job job = {symbolizer, section, depth, NULL};
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        for (const struct mp_dump_row *row = thread->rows; row; row = row->next)
            add_row(&job, row);
    for (const struct mp_dump_blocks *blocks = section->heap ? section->heap->blocks : NULL; blocks;
         blocks = blocks->next)
        add_blocks(&job, blocks);
    for (struct bundle *bundle = job.bundles; bundle; bundle = bundle->hh.next)
        if (!is_for_operator(&job, bundle))
            share_by_samples(&job, bundle);
    for (struct bundle *bundle = job.bundles; bundle; bundle = bundle->hh.next) {
        if (!bundle->bundle.shares.count)
            share_as_operators(&job, bundle);
        visit(context, &bundle->bundle);
    }
    for (struct bundle *bundle = job.bundles; bundle; bundle = bundle->hh.next) {
        mp_stats_free(&bundle->bundle.stats);
        free(bundle->bundle.shares.items);
        free(bundle->of_calls.shares.items);
        free(bundle->of_heap.shares.items);
    }
    MP_FREE_TABLE(job.bundles);
}
