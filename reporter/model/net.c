#include "model/net.h"

#include "profile/buckets.h"

/*
 * How far off the probes' time can be, as a share of it: see tests/bench/bench_net.py. A processor
 * runs part of a probe alongside the program, by an amount that depends on the program. Under
 * sampling it may hide all of a call that is passed over, while a timed one finds the caches cold.
 */
#define CALIBRATION_ERROR 0.5
#define FURTHER_ERROR_UNDER_SAMPLING 0.5

/* Of the weighted sum, if each call is picked by chance, and each has an equal part of the probes.
 */
static double sampling_variance(const struct mp_dump_histogram *histogram, double probes,
                                double weight)
{
    if (weight <= 1 || !histogram->count)
        return 0;
    double each = probes / (double)histogram->count, squares = 0;
    for (size_t i = 0; i < histogram->bucket_count; i++) {
        const struct mp_dump_bucket *bucket = &histogram->buckets[i];
        double net = (double)mp_bucket_lowest(bucket->index) - each;
        squares += net * net * (double)bucket->count;
    }
    return weight * (weight - 1) * squares;
}

static struct mp_probe_time weighted(const struct mp_section *section,
                                     const struct mp_dump_row *row, struct mp_probe_time ticks)
{
    double tick_ns = mp_section_ns(section, 1), weight = mp_dump_weight(row->sampling);
    double ns = ticks.ns * tick_ns * weight;
    return (struct mp_probe_time){.ns = ns,
                                  .sampled_ns = row->thread && row->thread->has_skipped ? ns : 0,
                                  .unknown_ns = ticks.unknown_ns * tick_ns * weight,
                                  .variance = ticks.variance * tick_ns * tick_ns,
                                  .uncalibrated = ticks.uncalibrated};
}

/* Each took at least the time of an empty call, and they are among the thread's calls. */
static double most_calls_inside(const struct mp_section *section, const struct mp_dump_row *row)
{
    double inner = (double)(row->time.sum - MP_MIN(row->self, row->time.sum));
    double others = row->thread->probed - (row->recursive ? 0 : (double)row->count);
    return fmin(inner / (double)section->clock.probe + (double)row->untimed_inner, fmax(others, 0));
}

struct mp_row_probes mp_probes_of_calls(const struct mp_section *section,
                                        const struct mp_dump_row *row)
{
    struct mp_dump_probes probes = mp_dump_row_probes(section, row);
    double weight = mp_dump_weight(row->sampling), sum = (double)row->time.sum;
    double variance = sampling_variance(&row->time, probes.total, weight);
    double outermost = sum > 0 ? 1 - fmin((double)row->recursive / sum, 1) : 0;
    double own = sum > 0 ? (double)row->self / sum : 0;
    struct mp_probe_time total = {.ns = probes.total - probes.recursive,
                                  .variance = variance * outermost * outermost};
    struct mp_probe_time self = {.ns = probes.self, .variance = variance * own * own};
    if (!section->clock.net && section->clock.probe) {
        double inside = most_calls_inside(section, row), cost = (double)section->clock.cost;
        total.unknown_ns = inside * cost;
        self.unknown_ns = inside * fmax(cost - (double)section->clock.probe, 0);
    } else if (!section->clock.net) {
        total.uncalibrated = self.uncalibrated = row->time.count;
    }
    return (struct mp_row_probes){weighted(section, row, total), weighted(section, row, self),
                                  mp_section_ns(section, probes.recursive) * weight};
}

struct mp_probe_time mp_probes_of_holds(const struct mp_section *section,
                                        const struct mp_dump_row *row)
{
    double weight = mp_dump_weight(row->sampling);
    return weighted(
        section, row,
        (struct mp_probe_time){.ns = row->probes.hold,
                               .variance = sampling_variance(&row->hold, row->probes.hold, weight),
                               .uncalibrated = !section->clock.net && row->hold.count});
}

void mp_probe_time_add(struct mp_probe_time *to, const struct mp_probe_time *more)
{
    to->ns += more->ns;
    to->sampled_ns += more->sampled_ns;
    to->unknown_ns += more->unknown_ns;
    to->variance += more->variance;
    to->uncalibrated |= more->uncalibrated;
}

struct mp_net mp_net_of(double measured_ns, const struct mp_probe_time *probes)
{
    if (probes->uncalibrated || isnan(measured_ns))
        return (struct mp_net){NAN, NAN};
    double miscalibrated_ns = CALIBRATION_ERROR * fabs(probes->ns) +
                              FURTHER_ERROR_UNDER_SAMPLING * fabs(probes->sampled_ns);
    return (struct mp_net){measured_ns - probes->ns,
                           miscalibrated_ns + probes->unknown_ns + sqrt(probes->variance)};
}
