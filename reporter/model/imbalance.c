#include "model/imbalance.h"

#include <math.h>

/*
 * An outlier is this many times the median, or that fraction of it: the rank that the others wait
 * for spends the least in a barrier. It is also far out for the spread of the rest, and the
 * difference is worth a reader's while.
 */
static const double least_factor = 1.5, least_deviations = 5, least_share_of_run = 0.001;

typedef MP_VECTOR(struct mp_rank_share) shares;

void mp_add_to_rank(struct mp_measured *function, const struct mp_section *section,
                    const struct mp_dump_row *row)
{
    if (section->rank < 0)
        return;
    size_t count = function->ranks.count;
    struct mp_rank_share *share = count && function->ranks.items[count - 1].rank == section->rank
                                      ? &function->ranks.items[count - 1]
                                      : MP_PUSH(function->ranks);
    double weight = mp_dump_weight(row->sampling);
    double ticks = fmax((double)row->time.sum - (double)row->recursive, 0);
    double ns = mp_section_ns(section, ticks * weight);
    share->rank = section->rank;
    share->calls += row->count + row->skipped;
    share->timed += row->time.count;
    share->total_ns += ns;
    mp_picks_add_row(&share->picks, row, ns);
}

static int compare_ranks(const void *a, const void *b)
{
    return MP_COMPARE(((const struct mp_rank_share *)a)->rank,
                      ((const struct mp_rank_share *)b)->rank);
}

static int compare_doubles(const void *a, const void *b)
{
    return MP_COMPARE(*(const double *)a, *(const double *)b);
}

static int compare_distances(const void *a, const void *b, void *median)
{
    const struct mp_rank_share *left = a, *right = b;
    int order = MP_COMPARE(fabs(right->total_ns - *(double *)median),
                           fabs(left->total_ns - *(double *)median));
    return order ? order : compare_ranks(a, b);
}

static shares list_ranks(const struct mp_profile *profile)
{
    shares ranks = {0};
    MP_EACH (process, profile->processes)
        if (process->rank >= 0)
            MP_PUSH(ranks)->rank = process->rank;
    MP_SORT(ranks, compare_ranks);
    size_t kept = 0;
    MP_EACH (share, ranks)
        if (!kept || ranks.items[kept - 1].rank != share->rank)
            ranks.items[kept++] = *share;
    ranks.count = kept;
    return ranks;
}

/* The lower median of the ranks' distances from `centre`. */
static double median_distance(const shares *ranks, double centre)
{
    double *distances = mp_allocate(ranks->count, sizeof *distances);
    for (size_t i = 0; i < ranks->count; i++)
        distances[i] = fabs(ranks->items[i].total_ns - centre);
    qsort(distances, ranks->count, sizeof *distances, compare_doubles);
    double median = distances[(ranks->count - 1) / 2];
    free(distances);
    return median;
}

/* Those of the ranks whose total is known. The caller frees them. */
static shares totals_of(const shares *ranks, const struct mp_measured *function)
{
    shares totals = *ranks;
    totals.capacity = totals.count;
    totals.items = mp_allocate(totals.count, sizeof *totals.items);
    for (size_t i = 0; i < totals.count; i++)
        totals.items[i].rank = ranks->items[i].rank;
    MP_EACH (part, function->ranks) {
        struct mp_rank_share *share =
            bsearch(part, totals.items, totals.count, sizeof *part, compare_ranks);
        share->calls += part->calls;
        share->timed += part->timed;
        share->total_ns += part->total_ns;
        mp_picks_merge(&share->picks, &part->picks);
    }
    size_t kept = 0;
    MP_EACH (share, totals) {
        /* Only by its own sample: that of other ranks would hide the very difference. */
        if (share->picks.picked > 0)
            share->total_ns += mp_unpicked_ns(&share->picks, share->picks.picked_ns);
        else if (share->picks.unpicked > 0 || (share->calls && !share->timed))
            continue;
        totals.items[kept++] = *share;
    }
    totals.count = kept;
    return totals;
}

bool mp_rank_is_straggler(const struct mp_profile *profile, int64_t rank)
{
    const struct mp_barrier *job = mp_job_barrier(profile->barriers);
    for (size_t i = 0; job && i < job->stragglers; i++)
        if (job->arrivals.items[i].member->id == (uint64_t)rank)
            return true;
    return false;
}

/* In the function that makes a rank late, less than an outlier's factor is worth showing. */
static bool holds_up_stragglers(const struct mp_profile *profile,
                                const struct mp_measured *function)
{
    const struct mp_barrier *job = mp_job_barrier(profile->barriers);
    return job && job->busy.identity && !strcmp(job->busy.identity, function->identity);
}

static struct mp_imbalance weigh(const struct mp_profile *profile,
                                 const struct mp_measured *function, const shares *ranks)
{
    if (ranks->count < 2)
        return (struct mp_imbalance){.function = function,
                                     .min_ns = NAN,
                                     .median_ns = NAN,
                                     .mean_ns = NAN,
                                     .max_ns = NAN,
                                     .max_rank = -1};
    bool holds_up = holds_up_stragglers(profile, function);
    struct mp_imbalance result = {.function = function,
                                  .min_ns = INFINITY,
                                  .max_ns = -1,
                                  .median_ns = median_distance(ranks, 0)};
    double least_ns = fmax(least_deviations * median_distance(ranks, result.median_ns),
                           least_share_of_run * function->measured_ns);
    MP_EACH (share, *ranks) {
        double ns = share->total_ns;
        result.min_ns = fmin(result.min_ns, ns);
        result.mean_ns += ns / (double)ranks->count;
        if (ns > result.max_ns) {
            result.max_ns = ns;
            result.max_rank = share->rank;
        }
        bool is_far = fabs(ns - result.median_ns) > least_ns &&
                      fmax(ns, result.median_ns) >= least_factor * fmin(ns, result.median_ns);
        if (is_far || (holds_up && mp_rank_is_straggler(profile, share->rank)))
            *MP_PUSH(result.outliers) = *share;
    }
    if (result.outliers.count)
        qsort_r(result.outliers.items, result.outliers.count, sizeof *result.outliers.items,
                compare_distances, &result.median_ns);
    return result;
}

struct mp_imbalances mp_find_imbalances(const struct mp_profile *profile)
{
    shares ranks = list_ranks(profile);
    struct mp_imbalances result = {.ranks = ranks.count};
    result.items = mp_allocate(profile->functions.count, sizeof *result.items);
    MP_EACH (function, profile->functions) {
        if (ranks.count < 2 || !(*function)->ranks.count || !(*function)->stats.time.count)
            continue;
        shares totals = totals_of(&ranks, *function);
        result.items[result.count] = weigh(profile, *function, &totals);
        result.items[result.count++].untimed_ranks = ranks.count - totals.count;
        free(totals.items);
    }
    free(ranks.items);
    return result;
}

void mp_imbalances_free(struct mp_imbalances *imbalances)
{
    MP_EACH (imbalance, *imbalances)
        free(imbalance->outliers.items);
    free(imbalances->items);
}
