#include "model/stats.h"

#include "base/compiler.h"

#include <math.h>

const struct mp_event_stats *mp_stats_event(const struct mp_stats *stats, const char *name)
{
    MP_EACH (event, stats->events)
        if (!strcmp(event->name, name))
            return event;
    return NULL;
}

static struct mp_event_stats *event_named(struct mp_stats *stats, const char *name)
{
    struct mp_event_stats *event = (struct mp_event_stats *)mp_stats_event(stats, name);
    if (!event) {
        event = MP_PUSH(stats->events);
        event->name = mp_strdup(name);
    }
    return event;
}

void mp_picks_add_row(struct mp_picks *picks, const struct mp_dump_row *row, double ns)
{
    if (!row->sampling->sampled)
        picks->unpicked += (double)row->skipped;
    if (row->sampling->sample) {
        picks->picked += (double)row->time.count * mp_dump_weight(row->sampling);
        picks->picked_ns += ns;
    }
}

void mp_picks_merge(struct mp_picks *to, const struct mp_picks *from)
{
    to->unpicked += from->unpicked;
    to->picked += from->picked;
    to->picked_ns += from->picked_ns;
}

double mp_unpicked_ns(const struct mp_picks *picks, double picked_ns)
{
    return picks->picked > 0 ? picked_ns * picks->unpicked / picks->picked : 0;
}

static void add_skipped(struct mp_stats *stats, uint64_t count)
{
    stats->calls += count;
    stats->estimated |= count > 0;
    stats->self_estimated |= count > 0;
}

static void add_events(struct mp_stats *stats, const struct mp_dump_row *row, double weight)
{
    enum mp_binding binding = row->function->binding;
    bool has_stub = binding == MP_BINDING_GOT || binding == MP_BINDING_PATCH;
    for (const struct mp_dump_event *from = row->events; from; from = from->next) {
        struct mp_event_stats *event = event_named(stats, from->counter->name);
        mp_distribution_add(&event->values, &from->values, 1, weight);
        uint64_t probe = has_stub ? from->counter->stub_probe : from->counter->probe;
        event->probe += (double)probe * (double)from->values.count * weight;
        event->missed += from->missed;
    }
}

void mp_stats_add_row(struct mp_stats *stats, const struct mp_section *section,
                      const struct mp_dump_row *row)
{
    double weight = mp_dump_weight(row->sampling);
    double scale = mp_section_ns(section, 1);
    double self_ns = (double)row->self * scale * weight;
    double recursive_ns = (double)row->recursive * scale * weight;

    stats->calls += row->count;
    add_skipped(stats, row->skipped);
    stats->estimated |= weight > 1;
    /* A dump does not say which of a thread's calls were inside which. */
    stats->self_estimated |= weight > 1 || (row->thread && row->thread->has_skipped);
    /* Those that were passed over failed as often as those that were seen. */
    stats->failed += mp_role_takes_lock(row->function->role) ? (double)row->failed * weight : 0;
    stats->untimed += row->count - MP_MIN(row->count, row->time.count);
    stats->untimed_inner += row->untimed_inner;
    stats->self_ns += self_ns;
    stats->recursive_ns += recursive_ns;
    mp_distribution_add(&stats->time, &row->time, scale, weight);
    double total_ns = (double)row->time.sum * scale * weight - recursive_ns;
    if (mp_dump_row_is_inside_idle(row)) {
        stats->calls_inside_idle += row->time.count;
        stats->inside_idle_ns += total_ns;
    } else if (!section->marks_idle_sites) {
        stats->inside_idle_ns += total_ns - self_ns;
    }
    stats->contended += row->contended && mp_role_takes_lock(row->function->role) ? row->count : 0;
    stats->stalls += row->sampling->stalls ? row->time.count : 0;
    stats->forwarded +=
        row->forwarded && mp_role_is_allocator(row->function->role) ? mp_dump_row_calls(row) : 0;

    struct mp_row_probes probes = mp_probes_of_calls(section, row);
    mp_probe_time_add(&stats->total_probes, &probes.total);
    mp_probe_time_add(&stats->self_probes, &probes.self);
    stats->recursive_probes_ns += probes.recursive_ns;
    mp_picks_add_row(&stats->picks, row, total_ns);
    if (row->sampling->sample) {
        stats->picked_self_ns += self_ns;
        stats->picked_probes_ns += probes.total.ns;
        stats->picked_self_probes_ns += probes.self.ns;
    }
    add_events(stats, row, weight);
}

void mp_stats_add_skipped(struct mp_stats *stats, const struct mp_dump_skipped *skipped)
{
    add_skipped(stats, skipped->count);
    if (!skipped->sampling->sampled)
        stats->picks.unpicked += (double)skipped->count;
}

void mp_stats_share_skipped(struct mp_stats *stats, const struct mp_dump_row *row)
{
    stats->shared_calls += mp_dump_row_calls(row) - ((double)row->count + (double)row->skipped);
    /* Some of those calls may have had a stall's key, though it gets no share of them. */
    for (const struct mp_dump_sampling *each = row->function->samplings; each; each = each->next)
        stats->estimated |= row->sampling->stalls && each->unkeyed;
    stats->self_estimated |= stats->estimated;
}

void mp_stats_add_interval(struct mp_stats *stats, const struct mp_section *section,
                           const struct mp_dump_interval *interval)
{
    double weight = mp_dump_weight(interval->sampling);
    stats->calls += interval->time.count;
    stats->shared_calls += (double)interval->time.count * (weight - 1);
    stats->contended += interval->contended && mp_role_takes_lock(interval->function->role)
                            ? interval->time.count
                            : 0;
    stats->stalls += interval->sampling->stalls ? interval->time.count : 0;
    stats->picks.picked += interval->sampling->sample ? (double)interval->time.count * weight : 0;
    stats->estimated |= weight > 1 || (interval->sampling->stalls && interval->function->skipped);
    stats->self_ns = NAN;
    stats->total_probes.uncalibrated = stats->self_probes.uncalibrated = true;
    mp_distribution_add(&stats->time, &interval->time, mp_section_ns(section, 1), weight);
}

void mp_stats_merge(struct mp_stats *to, const struct mp_stats *from)
{
    to->calls += from->calls;
    to->shared_calls += from->shared_calls;
    to->contended += from->contended;
    to->failed += from->failed;
    to->stalls += from->stalls;
    to->forwarded += from->forwarded;
    to->untimed += from->untimed;
    to->in_flight += from->in_flight;
    to->untimed_inner += from->untimed_inner;
    to->estimated |= from->estimated;
    to->self_estimated |= from->self_estimated;
    to->self_ns += from->self_ns;
    to->recursive_ns += from->recursive_ns;
    mp_probe_time_add(&to->total_probes, &from->total_probes);
    mp_probe_time_add(&to->self_probes, &from->self_probes);
    to->recursive_probes_ns += from->recursive_probes_ns;
    to->calls_inside_idle += from->calls_inside_idle;
    to->inside_idle_ns += from->inside_idle_ns;
    to->steered |= from->steered;
    to->unmeasured_ns = fmax(to->unmeasured_ns, from->unmeasured_ns);
    mp_picks_merge(&to->picks, &from->picks);
    to->picked_self_ns += from->picked_self_ns;
    to->picked_probes_ns += from->picked_probes_ns;
    to->picked_self_probes_ns += from->picked_self_probes_ns;
    mp_distribution_merge(&to->time, &from->time);
    MP_EACH (theirs, from->events) {
        struct mp_event_stats *ours = event_named(to, theirs->name);
        mp_distribution_merge(&ours->values, &theirs->values);
        ours->probe += theirs->probe;
        ours->missed += theirs->missed;
    }
}

void mp_stats_free(struct mp_stats *stats)
{
    mp_distribution_free(&stats->time);
    MP_EACH (event, stats->events) {
        free(event->name);
        mp_distribution_free(&event->values);
    }
    free(stats->events.items);
    *stats = (struct mp_stats){0};
}

uint64_t mp_stats_calls(const struct mp_stats *stats)
{
    return stats->calls + mp_round_count(fmax(stats->shared_calls, 0));
}

uint64_t mp_stats_direct_calls(const struct mp_stats *stats)
{
    uint64_t calls = mp_stats_calls(stats);
    return calls - MP_MIN(mp_round_count(stats->forwarded), calls);
}

bool mp_stats_has_only_stalls(const struct mp_stats *stats)
{
    return stats->stalls && stats->estimated && !(stats->picks.picked > 0);
}

bool mp_stats_lacks_sample(const struct mp_stats *stats)
{
    return mp_stats_has_only_stalls(stats) || (stats->estimated && !stats->time.count);
}

/* Thousands of short processes may each make too few calls for sampling to pick one. */
static double with_unpicked(const struct mp_stats *stats, double ns, double picked_ns)
{
    return stats->time.count ? ns + mp_unpicked_ns(&stats->picks, picked_ns) : NAN;
}

double mp_stats_total_ns(const struct mp_stats *stats)
{
    return with_unpicked(stats, fmax(stats->time.sum - stats->recursive_ns, 0),
                         stats->picks.picked_ns);
}

double mp_stats_self_ns(const struct mp_stats *stats)
{
    return with_unpicked(stats, stats->self_ns, stats->picked_self_ns);
}

struct mp_distribution mp_stats_durations(const struct mp_stats *stats)
{
    struct mp_distribution time = {0};
    mp_distribution_merge(&time, &stats->time);
    /* The stalls are the longest calls, and stand for no others. */
    double shorter = time.weight - (double)stats->stalls, left = shorter;
    if (!(stats->picks.picked > 0 && shorter > 0))
        return time;
    MP_EACH (bin, time.bins) {
        double part = fmin(bin->weight, left);
        left -= part;
        bin->weight += stats->picks.unpicked * part / shorter;
    }
    time.weight += stats->picks.unpicked;
    time.sum += mp_unpicked_ns(&stats->picks, stats->picks.picked_ns);
    return time;
}

double mp_stats_outside_idle(const struct mp_stats *stats)
{
    double timed_ns = stats->time.sum - stats->recursive_ns;
    return timed_ns > 0 ? fmax(1 - stats->inside_idle_ns / timed_ns, 0) : 0;
}

const char *mp_stats_untimed_reason(const struct mp_stats *stats)
{
    static const char *const uncalled[] = {[MP_ALL_RECORDED] = "never called",
                                           [MP_PART_RECORDED] = "not called while recording",
                                           [MP_PART_MEASURED] = "not called while it was measured",
                                           [MP_NONE_RECORDED] = "nothing was recorded"};
    if (stats->time.count)
        return NULL;
    if (!mp_stats_calls(stats))
        return uncalled[stats->coverage];
    if (stats->estimated)
        return "none of its calls was picked for timing";
    return "no call was seen to return";
}

/* Stalls are the longest calls, and rank above those that no timed call stands for. */
static double percentile(const struct mp_stats *stats, double percent)
{
    const struct mp_distribution *time = &stats->time;
    if (!stats->stalls || percent >= 100)
        return mp_percentile(time, percent);
    bool only_stalls = mp_stats_has_only_stalls(stats);
    double missing =
        only_stalls ? (double)mp_stats_calls(stats) - time->weight : stats->picks.unpicked;
    if (missing <= 0)
        return only_stalls ? NAN : mp_percentile(time, percent);
    double shorter = time->weight - (double)stats->stalls;
    double rank = (time->weight + missing) * percent / 100;
    if (rank * (1 - 1e-12) > shorter + missing)
        return mp_percentile(time, 100 * (rank - missing) / time->weight);
    return only_stalls
               ? NAN
               : mp_percentile(time, 100 * rank * shorter / (shorter + missing) / time->weight);
}

static double mean(const struct mp_stats *stats)
{
    if (!stats->stalls)
        return mp_mean(&stats->time);
    return mp_stats_has_only_stalls(stats)
               ? NAN
               : with_unpicked(stats, stats->time.sum, stats->picks.picked_ns) /
                     (stats->time.weight + stats->picks.unpicked);
}

double mp_stats_measure(const struct mp_stats *stats, enum mp_measure measure)
{
    static const double percents[] = {[MP_MINIMUM] = 0, [MP_P50] = 50,    [MP_P90] = 90,
                                      [MP_P99] = 99,    [MP_P999] = 99.9, [MP_MAXIMUM] = 100};
    switch (measure) {
    case MP_CALLS:
        return (double)mp_stats_calls(stats);
    case MP_TOTAL:
        return mp_stats_total_ns(stats);
    case MP_SELF:
        return mp_stats_self_ns(stats);
    case MP_MEAN:
        return mean(stats);
    case MP_NET_TOTAL:
        return mp_stats_net(stats, MP_TOTAL).ns;
    case MP_NET_SELF:
        return mp_stats_net(stats, MP_SELF).ns;
    default:
        return percentile(stats, percents[measure]);
    }
}

static struct mp_net net_sum(const struct mp_stats *stats, double measured_ns,
                             struct mp_probe_time probes, double picked_ns, double picked_probes_ns)
{
    if (stats->picks.picked > 0 && stats->picks.unpicked > 0) {
        double scale = stats->picks.unpicked / stats->picks.picked;
        double priced_ns = (picked_ns - picked_probes_ns) * scale;
        probes.ns += picked_probes_ns * scale;
        probes.sampled_ns += picked_probes_ns * scale;
        /* As if durations spread as widely as their mean. */
        probes.variance +=
            priced_ns * priced_ns *
            (1 / stats->picks.unpicked + 1 / fmin(stats->picks.picked, (double)stats->time.count));
    }
    struct mp_net net = mp_net_of(measured_ns, &probes);
    return (struct mp_net){net.ns, mp_stats_has_only_stalls(stats) ? NAN : net.error_ns};
}

struct mp_net mp_stats_signed_net(const struct mp_stats *stats, enum mp_measure measure)
{
    const struct mp_probe_time *total = &stats->total_probes;
    if (measure == MP_TOTAL)
        return net_sum(stats, mp_stats_total_ns(stats), *total, stats->picks.picked_ns,
                       stats->picked_probes_ns);
    if (measure == MP_SELF)
        return net_sum(stats, mp_stats_self_ns(stats), stats->self_probes, stats->picked_self_ns,
                       stats->picked_self_probes_ns);
    double calls = fmax(stats->time.weight, 1);
    return mp_net_of(mp_stats_measure(stats, measure),
                     &(struct mp_probe_time){.ns = (total->ns + stats->recursive_probes_ns) / calls,
                                             .sampled_ns = total->sampled_ns / calls,
                                             .unknown_ns = total->unknown_ns / calls,
                                             .uncalibrated = total->uncalibrated});
}

struct mp_net mp_stats_net(const struct mp_stats *stats, enum mp_measure measure)
{
    return mp_net_clipped(mp_stats_signed_net(stats, measure));
}

double mp_stats_best_ns(const struct mp_stats *stats, enum mp_measure measure)
{
    double ns = mp_stats_net(stats, measure).ns;
    return isnan(ns) ? mp_stats_measure(stats, measure) : ns;
}

const char *mp_stats_gross_reason(const struct mp_stats *stats)
{
    if (!stats->total_probes.uncalibrated)
        return NULL;
    return isnan(stats->self_ns) ? "the probes' time is not recorded by interval"
                                 : "the input does not give the probe's cost";
}

const char *mp_measure_field(enum mp_measure measure)
{
    static const char *const fields[MP_MEASURE_COUNT] = {
        "calls",  "total_ns", "self_ns", "min_ns", "mean_ns",      "p50_ns",
        "p90_ns", "p99_ns",   "p999_ns", "max_ns", "net_total_ns", "net_self_ns"};
    return fields[measure];
}

static double sort_key(const struct mp_stats *stats, enum mp_measure measure)
{
    bool is_sum = measure == MP_TOTAL || measure == MP_SELF;
    /* fmax() turns NAN into -1. */
    return fmax(is_sum ? mp_stats_best_ns(stats, measure) : mp_stats_measure(stats, measure), -1);
}

int mp_stats_compare(const struct mp_stats *a, const struct mp_stats *b, enum mp_measure measure)
{
    double left = sort_key(a, measure), right = sort_key(b, measure);
    /* Net times that were clipped at 0 are equal. */
    if (left == right) {
        left = fmax(mp_stats_measure(a, measure), -1);
        right = fmax(mp_stats_measure(b, measure), -1);
    }
    return left != right ? MP_COMPARE(right, left)
                         : MP_COMPARE(mp_stats_calls(b), mp_stats_calls(a));
}
