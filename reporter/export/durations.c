#include "export/formats.h"

void mp_add_durations(struct mp_distribution *to, const struct mp_stats *stats)
{
    struct mp_distribution time = {0};
    mp_distribution_merge(&time, &stats->time);
    /* The stalls are the longest calls, and stand for no others. */
    double shorter = time.weight - (double)stats->stalls, left = shorter;
    if (stats->picked > 0 && shorter > 0) {
        MP_EACH (bin, time.bins) {
            double part = fmin(bin->weight, left);
            left -= part;
            bin->weight += stats->unpicked * part / shorter;
        }
        time.weight += stats->unpicked;
        time.sum += stats->unpicked * stats->picked_ns / stats->picked;
    }
    mp_distribution_merge(to, &time);
    mp_distribution_free(&time);
}
