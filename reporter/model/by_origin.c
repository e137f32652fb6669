/* The breakdown by the first frame in the user's own code. */
#include "common/text.h"
#include "model/builder.h"
#include "model/origins.h"
#include "symbols/sites.h"

#include <float.h>

/* A process whose allocators took less is not worth opening its debug files for. */
#define LEAST_ALLOCATING_SHARE 0.05
#define LEAST_ALLOCATING_NS 1e6

struct job {
    struct mp_profile *profile;
    const struct mp_section *section;
};

/* A bundle's shares with one origin. */
struct part {
    const struct mp_stack *line; /* NULL if it is not known */
    double calls, time;
    uint64_t samples;
};
typedef MP_VECTOR(struct part) parts;

/* A stack without any frame of the user's names its caller, unless it may lack that frame. */
static const struct mp_stack *origin_of(const struct job *job, const struct mp_share *share)
{
    if (!share->stack)
        return NULL;
    const struct mp_stack *line =
        mp_origin_line(job->profile->options.symbolizer, job->section, share->stack);
    return mp_stack_is_own(line) || share->is_whole ? line : NULL;
}

static parts parts_of(const struct job *job, const struct mp_bundle *bundle)
{
    parts list = {0};
    MP_EACH (share, bundle->shares) {
        const struct mp_stack *line = origin_of(job, share);
        size_t i = 0;
        /* The symbolizer keeps one copy of each identity. */
        while (i < list.count && (line ? line->identity : NULL) !=
                                     (list.items[i].line ? list.items[i].line->identity : NULL))
            i++;
        struct part *part = i < list.count ? &list.items[i] : MP_PUSH(list);
        *part = (struct part){line, part->calls + share->calls, part->time + share->time,
                              part->samples + share->samples};
    }
    return list;
}

static uint64_t share_of_count(uint64_t count, double share)
{
    return mp_round_count((double)count * share);
}

static struct mp_probe_time share_of_probes(struct mp_probe_time probes, double share)
{
    return (struct mp_probe_time){probes.ns * share, probes.sampled_ns * share,
                                  probes.unknown_ns * share, probes.variance * share,
                                  probes.uncalibrated};
}

/* It has sums, but no durations: which of those are whose is not known. */
static struct mp_stats share_of(const struct mp_stats *all, const struct part *part,
                                bool is_counted)
{
    double calls = ((double)all->calls + all->shared_calls) * part->calls, time = part->time;
    return (struct mp_stats){.calls = is_counted ? mp_round_count(calls) : 0,
                             .shared_calls = is_counted ? 0 : fmax(calls, DBL_MIN),
                             .contended = share_of_count(all->contended, part->calls),
                             .failed = all->failed * part->calls,
                             .forwarded = all->forwarded * part->calls,
                             .untimed = share_of_count(all->untimed, part->calls),
                             .untimed_inner = share_of_count(all->untimed_inner, part->calls),
                             .estimated = true,
                             .self_estimated = true,
                             .time = {.count = MP_MAX(share_of_count(all->time.count, part->calls),
                                                      (uint64_t)(all->time.count > 0)),
                                      .weight = all->time.weight * part->calls,
                                      .sum = all->time.sum * time},
                             .self_ns = all->self_ns * time,
                             .recursive_ns = all->recursive_ns * time,
                             .total_probes = share_of_probes(all->total_probes, part->calls),
                             .self_probes = share_of_probes(all->self_probes, part->calls),
                             .recursive_probes_ns = all->recursive_probes_ns * part->calls,
                             .picks = {all->picks.unpicked * part->calls,
                                       all->picks.picked * part->calls,
                                       all->picks.picked_ns * time},
                             .picked_self_ns = all->picked_self_ns * time,
                             .picked_probes_ns = all->picked_probes_ns * part->calls,
                             .picked_self_probes_ns = all->picked_self_probes_ns * part->calls};
}

static struct mp_by_row *row_of(struct mp_breakdown *breakdown, const struct mp_stack *line)
{
    struct mp_by_row *row = mp_group_of(breakdown, line ? line->identity : MP_UNKNOWN_ORIGIN);
    if (!row->key)
        row->key = mp_utf8_repair(line ? line->key : MP_UNKNOWN_ORIGIN);
    row->stack = line;
    return row;
}

static void add_to(struct mp_breakdown *breakdown, const struct job *job,
                   const struct mp_bundle *bundle)
{
    parts list = parts_of(job, bundle);
    MP_EACH (part, list) {
        /* Samples that all agree are still a sample. */
        bool is_whole = list.count == 1 && (bundle->is_counted || !part->line);
        struct mp_stats share = share_of(&bundle->stats, part, bundle->is_counted);
        if (list.count == 1)
            share.time = bundle->stats.time;
        mp_by_row_add(row_of(breakdown, part->line),
                      &(struct mp_by_row){.stats = is_whole ? bundle->stats : share,
                                          .samples = part->samples,
                                          .is_split = list.count > 1});
    }
    free(list.items);
}

static void add_to_function(void *context, const struct mp_bundle *bundle)
{
    const struct job *job = context;
    add_to(&job->profile->builder->counterparts[bundle->function->index]->by[MP_BY_ORIGIN], job,
           bundle);
}

static void add_to_allocators(void *context, const struct mp_bundle *bundle)
{
    const struct job *job = context;
    if (mp_role_is_allocator(bundle->function->role))
        add_to(&job->profile->allocators, job, bundle);
}

static bool allocates_much(const struct mp_section *section)
{
    double ticks = 0;
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        for (const struct mp_dump_row *row = thread->rows; row; row = row->next)
            if (mp_role_is_allocator(row->function->role))
                ticks += (double)row->self * mp_dump_weight(row->sampling);
    return ticks >= LEAST_ALLOCATING_SHARE * (double)section->clock.recorded &&
           mp_section_ns(section, ticks) >= LEAST_ALLOCATING_NS;
}

void mp_break_down_by_origin(struct mp_profile *profile, const struct mp_section *section)
{
    const struct mp_profile_options *options = &profile->options;
    struct job job = {profile, section};
    if (options->by[MP_BY_ORIGIN])
        mp_visit_bundles(options->symbolizer, section, MP_TO_ORIGIN, add_to_function, &job);
    if (options->with_allocators && allocates_much(section))
        mp_visit_bundles(options->symbolizer, section, MP_TO_ORIGIN, add_to_allocators, &job);
}
