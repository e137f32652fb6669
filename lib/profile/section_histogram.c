/* A histogram in a section. */
#include "profile/section.h"

static const uint32_t *leaf_of(const struct mp_view *view, const struct mp_histogram *histogram,
                               uint32_t coarse)
{
    const struct mp_octave *octave =
        histogram
            ? MP_VIEW(view, struct mp_octave, histogram->octaves[coarse / MP_COARSE_PER_OCTAVE])
            : NULL;
    return octave
               ? mp_view_at(view, mp_load_acquire(&octave->leaves[coarse % MP_COARSE_PER_OCTAVE]),
                            sizeof(uint32_t) * MP_COARSE_WIDTH)
               : NULL;
}

static void copy_buckets(struct mp_writer *writer, const struct mp_histogram *histogram)
{
    struct mp_histogram_copy *copy = &writer->histogram;
    const struct mp_view *view = &writer->view;
    const struct mp_histogram *carry = MP_VIEW(view, struct mp_histogram, histogram->carry);
    const struct mp_dense *dense = MP_VIEW(view, struct mp_dense, histogram->dense);
    copy->count = copy->bucket_count = 0;
    for (uint32_t coarse = 0; coarse < MP_COARSE_BUCKETS; coarse++) {
        bool has_dense = dense && coarse < MP_DENSE_VALUES / MP_COARSE_WIDTH;
        if (!has_dense && !histogram->octaves[coarse / MP_COARSE_PER_OCTAVE]) {
            coarse += MP_COARSE_PER_OCTAVE - 1;
            continue;
        }
        const uint32_t *low = leaf_of(view, histogram, coarse);
        const uint32_t *high = leaf_of(view, carry, coarse);
        for (uint32_t i = 0; (low || has_dense) && i < MP_COARSE_WIDTH; i++) {
            uint64_t count = low ? mp_load(&low[i]) : 0;
            count += has_dense ? mp_load(&dense->counts[coarse * MP_COARSE_WIDTH + i]) : 0;
            count += high ? (uint64_t)mp_load(&high[i]) << 32 : 0;
            if (count)
                copy->buckets[copy->bucket_count++] =
                    (struct mp_bucket_copy){mp_bucket_lowest(coarse * MP_COARSE_WIDTH + i), count};
            copy->count += count;
        }
    }
}

/* Its owner may be adding to it, so this tries for a sum that fits the buckets. */
uint64_t mp_copy_histogram(struct mp_writer *writer, const struct mp_histogram *histogram)
{
    enum { TRIES = 4, TOLERANCE = 256 };
    struct mp_histogram_copy *copy = &writer->histogram;
    for (int i = 0; i < TRIES; i++) {
        uint64_t before = mp_load_acquire(&histogram->sum);
        copy_buckets(writer, histogram);
        copy->min = mp_load(&histogram->min);
        copy->max = mp_load(&histogram->max);
        copy->sum = mp_load(&histogram->sum);
        if (copy->sum - before <= before / TOLERANCE)
            break;
    }
    return copy->count;
}

void mp_write_histogram_copy(struct mp_writer *writer)
{
    const struct mp_histogram_copy *copy = &writer->histogram;
    mp_put(writer, " sum=%lu min=%lu max=%lu", copy->sum, copy->min, copy->max);
    for (size_t i = 0; i < copy->bucket_count; i++) {
        mp_put_wrap(writer, "buckets", i == 0);
        mp_put(writer, " %lu:%lu", copy->buckets[i].lowest, copy->buckets[i].count);
    }
}
