#include "model/distribution.h"

#include "base/compiler.h"
#include "profile/buckets.h"

#include <float.h>
#include <math.h>

/*
 * The middle of a dump's bucket is within 0.39% of its values, and bins, at 256 to a doubling, are
 * at most 0.39% wide. A double's leading bits number them.
 */
enum { BIN_BITS = 8 };

static uint64_t key_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> (DBL_MANT_DIG - 1 - BIN_BITS);
}

/* The first bin from `low` on whose key is not below `key`. It is usually near, so gallop. */
static size_t find_bin(const struct mp_distribution *distribution, size_t low, uint64_t key)
{
    const struct mp_bin *bins = distribution->bins.items;
    size_t high = low;
    for (size_t step = 2; high < distribution->bins.count && key_of(bins[high].value) < key;
         step *= 2) {
        low = high + 1;
        high += step;
    }
    high = MP_MIN(high, distribution->bins.count);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (key_of(bins[middle].value) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Returns the bin's position, from which the search for a greater value can start. */
static size_t add_value(struct mp_distribution *to, size_t from, struct mp_bin added)
{
    uint64_t key = key_of(added.value);
    size_t position = find_bin(to, from, key);
    if (position < to->bins.count && key_of(to->bins.items[position].value) == key) {
        struct mp_bin *bin = &to->bins.items[position];
        bin->weight += added.weight;
        bin->value += (added.value - bin->value) * (added.weight / bin->weight);
        return position;
    }
    (void)MP_PUSH(to->bins);
    struct mp_bin *bin = &to->bins.items[position];
    memmove(bin + 1, bin, (to->bins.count - 1 - position) * sizeof *bin);
    *bin = added;
    return position;
}

static void add_summary(struct mp_distribution *to, const struct mp_distribution *from)
{
    to->min = to->count ? fmin(to->min, from->min) : from->min;
    to->max = to->count ? fmax(to->max, from->max) : from->max;
    to->count += from->count;
    to->weight += from->weight;
    to->sum += from->sum;
}

static double typical_value(const struct mp_dump_histogram *histogram, size_t position)
{
    const struct mp_dump_bucket *bucket = &histogram->buckets[position];
    uint32_t last = bucket->index + (histogram->coarse ? MP_COARSE_WIDTH - 1 : 0);
    uint64_t low = mp_bucket_lowest(bucket->index), high = mp_bucket_highest(last);
    if (last >= MP_BUCKETS - 1)
        high = histogram->max;
    /* The extremes are known exactly, and narrow the outermost buckets. */
    low = MP_MIN(MP_MAX(low, histogram->min), histogram->max);
    high = MP_MAX(MP_MIN(high, histogram->max), low);
    if (bucket->count == 1 && position == histogram->bucket_count - 1)
        return (double)high;
    if (bucket->count == 1 && position == 0 && !histogram->coarse)
        return (double)low;
    return ((double)low + (double)high) / 2;
}

/* A value counts as (value - shift) * scale. */
static void add_shifted(struct mp_distribution *to, const struct mp_dump_histogram *histogram,
                        double shift, double scale, double weight)
{
    double sum = fmax((double)histogram->sum - shift * (double)histogram->count, 0);
    add_summary(to,
                &(struct mp_distribution){.count = histogram->count,
                                          .weight = (double)histogram->count * weight,
                                          .sum = sum * scale * weight,
                                          .min = fmax((double)histogram->min - shift, 0) * scale,
                                          .max = fmax((double)histogram->max - shift, 0) * scale});
    size_t position = 0;
    for (size_t i = 0; i < histogram->bucket_count; i++)
        position = add_value(to, position,
                             (struct mp_bin){fmax(typical_value(histogram, i) - shift, 0) * scale,
                                             (double)histogram->buckets[i].count * weight});
}

void mp_distribution_add(struct mp_distribution *to, const struct mp_dump_histogram *histogram,
                         double scale, double weight)
{
    if (histogram->count)
        add_shifted(to, histogram, 0, scale, weight);
}

static double median_of(const struct mp_dump_histogram *histogram)
{
    size_t position = 0;
    for (uint64_t seen = 0; position + 1 < histogram->bucket_count; position++)
        if ((seen += histogram->buckets[position].count) > histogram->count / 2)
            break;
    return typical_value(histogram, position);
}

void mp_distribution_add_less(struct mp_distribution *to, const struct mp_dump_histogram *histogram,
                              double ticks, double scale, double weight)
{
    if (!histogram->count)
        return;
    /* Equal parts, unless most values are too short for theirs: then it lies in the long ones. */
    double each = ticks / (double)histogram->count;
    if (each <= 2 * median_of(histogram))
        add_shifted(to, histogram, each, scale, weight);
    else
        add_shifted(to, histogram, 0, scale * fmax(1 - ticks / (double)histogram->sum, 0), weight);
}

void mp_distribution_merge(struct mp_distribution *to, const struct mp_distribution *from)
{
    if (!from->count)
        return;
    add_summary(to, from);
    size_t position = 0;
    MP_EACH (bin, from->bins)
        position = add_value(to, position, *bin);
}

void mp_distribution_free(struct mp_distribution *distribution)
{
    free(distribution->bins.items);
    *distribution = (struct mp_distribution){0};
}

double mp_percentile(const struct mp_distribution *distribution, double percent)
{
    if (!distribution->count)
        return NAN;
    if (percent <= 0)
        return distribution->min;
    /* The slack keeps 99.9% of 1000 from rounding up past the 999th. */
    double wanted = distribution->weight * percent / 100 * (1 - 1e-12), seen = 0;
    MP_EACH (bin, distribution->bins) {
        seen += bin->weight;
        if (percent < 100 && seen >= wanted)
            return fmin(fmax(bin->value, distribution->min), distribution->max);
    }
    return distribution->max;
}

double mp_mean(const struct mp_distribution *distribution)
{
    return distribution->count ? distribution->sum / distribution->weight : NAN;
}
