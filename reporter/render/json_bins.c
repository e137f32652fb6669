#include "render/json_bins.h"

#include <math.h>

static int step_of(const struct mp_bin *bin, int per_doubling)
{
    return (int)(log2(fmax(bin->value, 1)) * per_doubling);
}

void mp_json_bins(json_object *parent, const char *key, const struct mp_stats *stats,
                  int per_doubling)
{
    json_object *list = mp_json_array(parent, key);
    struct mp_distribution time = mp_stats_durations(stats);
    double sum = 0, weight = 0;
    MP_EACH (bin, time.bins) {
        sum += bin->value * bin->weight;
        weight += bin->weight;
        if (bin + 1 < time.bins.items + time.bins.count &&
            step_of(bin + 1, per_doubling) == step_of(bin, per_doubling))
            continue;
        json_object *pair = mp_json_array(list, NULL);
        mp_json_number(pair, NULL, sum / weight);
        mp_json_number(pair, NULL, weight);
        sum = weight = 0;
    }
    mp_distribution_free(&time);
}
