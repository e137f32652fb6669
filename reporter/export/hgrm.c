/* HdrHistogram's percentile table, for a histogram of nanoseconds with two significant digits. */
#include "base/compiler.h"
#include "export/formats.h"
#include "profile/buckets.h"

#include <inttypes.h>
#include <math.h>

enum { ROWS_PER_HALVING = 5 };

/* HdrHistogram rounds a last 5 up, and printf() to even. */
#define TIE_BREAK 1e-15

static uint32_t bucket_of(double ns)
{
    return mp_bucket_of(mp_round_count(ns));
}

static double next_percent(double percent)
{
    double halvings = floor(log(100 / (100 - percent)) / log(2)) + 1;
    return percent + 100 / (ROWS_PER_HALVING * exp2(halvings));
}

static void print_rows(FILE *out, const struct mp_distribution *time)
{
    double percent = 0, seen = 0;
    MP_EACH (bin, time->bins) {
        bool last = bin + 1 == time->bins.items + time->bins.count;
        uint32_t bucket = bucket_of(bin->value);
        seen += bin->weight;
        if (!last && bucket_of(bin[1].value) == bucket)
            continue;
        /* The last bucket would hold every further percentile, and gets one row. */
        for (bool more = true; more && (last || 100 * seen / time->weight >= percent);) {
            fprintf(out, "%12.2f %2.12f %10" PRIu64 " %14.2f\n", (double)mp_bucket_highest(bucket),
                    percent / 100 + TIE_BREAK, mp_round_count(seen), 1 / (1 - percent / 100));
            more = !last && next_percent(percent) > percent;
            percent = next_percent(percent);
        }
    }
}

void mp_export_hgrm(FILE *out, const struct mp_distribution *time)
{
    uint32_t top = bucket_of(time->max);
    double highest = (double)mp_bucket_highest(top), mean = mp_mean(time), squares = 0;
    uint64_t count = mp_round_count(time->weight);
    MP_EACH (bin, time->bins)
        squares += pow(bin->value - mean, 2) * bin->weight;

    fprintf(out, "%12s %14s %10s %14s\n\n", "Value", "Percentile", "TotalCount",
            "1/(1-Percentile)");
    print_rows(out, time);
    fprintf(out, "%12.2f %2.12f %10" PRIu64 "\n", highest, 1.0, count);
    fprintf(out, "#[Mean    = %12.2f, StdDeviation   = %12.2f]\n", mean,
            sqrt(squares / time->weight));
    fprintf(out, "#[Max     = %12.2f, Total count    = %12" PRIu64 "]\n", highest, count);
    fprintf(out, "#[Buckets = %12u, SubBuckets     = %12d]\n",
            MP_MAX(top / MP_BUCKETS_PER_OCTAVE, 1), 2 * MP_BUCKETS_PER_OCTAVE);
}
