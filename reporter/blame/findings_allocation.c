/* A run that spends much of its time allocating and freeing. */
#include "blame/finders.h"

#include "common/units.h"

#define LEAST_ALLOCATION_NS 10e6
#define LEAST_ALLOCATION_SHARE 0.1
#define LEAST_TIME_SLICE_NS 200e3

void mp_gather_slow_allocations(struct mp_findings *findings, const struct mp_section *section)
{
    for (const struct mp_dump_slow *call = section->slow; call; call = call->next) {
        double ns = mp_section_ns(section, (double)call->duration);
        if (!mp_role_is_allocator(call->function->role) || ns < LEAST_TIME_SLICE_NS)
            continue;
        if (mp_slow_lacked_a_cpu(call))
            findings->allocators_queued_ns += ns;
        else if (!strcmp(call->cause, "blocked") || !strcmp(call->cause, "running") ||
                 !strcmp(call->cause, "faults"))
            findings->allocators_slow_ns += ns;
    }
}

/* For a run that measuring has made noticeably longer. */
static char *net_run_words(const struct mp_profile *profile, double measured_ns)
{
    double share = mp_profile_net_share(profile);
    return share > 0.99 ? mp_strdup("")
                        : mp_sprintf(" (%s net)", mp_show_ns(measured_ns * share).text);
}

/* In calls long enough to have sat out another thread's turn, and that are no other's part. */
static double time_slices_ns(const struct mp_stats *stats)
{
    double ns = 0;
    MP_EACH (bin, stats->time.bins)
        ns += bin->value >= LEAST_TIME_SLICE_NS ? bin->value * bin->weight : 0;
    return ns * (double)mp_stats_direct_calls(stats) / (double)mp_stats_calls(stats);
}

/* A sentence on the line whose calls took the most time, or "". */
static char *describe_origin(const struct mp_profile *profile, uint64_t calls)
{
    const struct mp_by_row *most = NULL;
    MP_EACH (row, profile->allocators.groups)
        if ((*row)->stack && (!most || mp_stats_compare(&(*row)->stats, &most->stats, MP_SELF) < 0))
            most = *row;
    uint64_t own = most ? mp_stats_direct_calls(&most->stats) : 0;
    /* A filter may have left fewer calls. */
    if (!own || own > calls)
        return mp_strdup("");
    return mp_sprintf(" The costliest line is %s, with %s%s in %s calls.", most->stack->key,
                      most->stats.estimated ? "about " : "",
                      mp_show_ns(mp_stats_best_ns(&most->stats, MP_SELF)).text,
                      mp_show_count(own).text);
}

/* With the probes, any loop of quick calls would qualify. */
void mp_find_allocation(struct mp_findings *findings, const struct mp_profile *profile)
{
    double net_ns = 0, doubt_ns = 0, longest_ns = 0, measured_ns = 0;
    double gross_ns = 0, sliced_ns = 0;
    uint64_t calls = 0;
    bool estimated = false;
    MP_EACH (item, profile->functions) {
        const struct mp_stats *stats = &(*item)->stats;
        struct mp_net self = mp_stats_signed_net(stats, MP_SELF);
        if (!mp_role_is_allocator((*item)->role) || isnan(self.ns))
            continue;
        calls += mp_stats_direct_calls(stats);
        net_ns += self.ns;
        gross_ns += mp_stats_self_ns(stats);
        sliced_ns += time_slices_ns(stats);
        doubt_ns += stats->self_probes.unknown_ns + sqrt(stats->self_probes.variance);
        longest_ns += mp_stats_direct_calls(stats) ? stats->time.max : 0;
        estimated |= stats->estimated || mp_net_is_unsure(self);
        measured_ns = fmax(measured_ns, (*item)->measured_ns);
    }
    double table_ns = net_ns;
    /* On a crowded machine a thread loses its CPU in the probes too, and they keep their share. */
    if (findings->allocators_queued_ns > findings->allocators_slow_ns && sliced_ns < gross_ns) {
        net_ns = (net_ns - sliced_ns) * gross_ns / (gross_ns - sliced_ns);
        longest_ns = 0;
    }
    /* One stalled call is an outlier, not a habit. */
    double steady_ns = net_ns - doubt_ns - longest_ns;
    if (steady_ns < LEAST_ALLOCATION_NS ||
        steady_ns < LEAST_ALLOCATION_SHARE * mp_net_run_ns(profile, measured_ns))
        return;
    char *net_run = net_run_words(profile, measured_ns);
    char *left_out =
        table_ns - net_ns > 0.01 * table_ns
            ? mp_sprintf(" or its share of the waiting for a CPU (%s of their net time)",
                         mp_show_ns(table_ns - net_ns).text)
            : mp_strdup("");
    char *origin = describe_origin(profile, calls);
    mp_add_finding(
        findings, "allocation", "report --by origin",
        mp_sprintf("%s calls to allocate and free took %s%s, not counting the probe%s, in a %s "
                   "of %s%s.%s",
                   mp_show_count(calls).text, estimated || *left_out ? "about " : "",
                   mp_show_ns(net_ns).text, left_out,
                   mp_span_word(profile->partial || measured_ns < profile->recorded_ns),
                   mp_show_ns(measured_ns).text, net_run, origin));
    free(origin);
    free(left_out);
    free(net_run);
}
