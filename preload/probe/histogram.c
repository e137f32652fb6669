#include "probe/histogram.h"

#include "base/text.h"
#include "runtime/storage.h"

#define LEAF_SIZE (sizeof(uint32_t) * MP_COARSE_WIDTH)

/* A histogram gets its dense part when one bucket reaches BUSY. A thread has at most 68 KiB of
 * them. */
enum { BUSY = 256, MOST_DENSE = 64 };

void mp_raise_to(uint64_t *word, uint64_t value)
{
    uint64_t seen = mp_load(word);
    while (seen < value && !mp_compare_exchange(word, &seen, value))
        continue;
}

static void lower_to(uint64_t *word, uint64_t value)
{
    uint64_t seen = mp_load(word);
    while (seen > value && !mp_compare_exchange(word, &seen, value))
        continue;
}

static uint32_t *count_of(struct mp_thread *thread, struct mp_histogram *histogram, uint32_t bucket)
{
    struct mp_octave *octave =
        mp_ensure(&histogram->octaves[bucket / MP_BUCKETS_PER_OCTAVE], sizeof *octave, thread);
    uint32_t part = bucket / MP_COARSE_WIDTH % MP_COARSE_PER_OCTAVE;
    uint32_t *leaf = octave ? mp_ensure(&octave->leaves[part], LEAF_SIZE, thread) : NULL;
    return leaf ? &leaf[bucket % MP_COARSE_WIDTH] : NULL;
}

struct mp_histogram *mp_histogram_at(struct mp_thread *thread, mp_ref *place)
{
    mp_ref ref = *place;
    struct mp_histogram *fresh = ref ? NULL : mp_allocate_own(thread, sizeof *fresh);
    if (fresh) {
        fresh->min = UINT64_MAX;
        if (mp_compare_exchange(place, &ref, mp_ref_of(fresh)))
            return fresh;
    }
    return ref ? mp_at(ref) : NULL;
}

void mp_histogram_carry(struct mp_histogram *histogram, uint32_t bucket)
{
    struct mp_histogram *carry = mp_histogram_at(mp_self.thread, &histogram->carry);
    uint32_t *count = carry ? count_of(mp_self.thread, carry, bucket) : NULL;
    if (count)
        mp_local_increment32(count);
}

static MP_COLD void add_dense_part(struct mp_thread *thread, struct mp_histogram *histogram)
{
    if (!histogram->dense && thread->dense_count < MOST_DENSE &&
        mp_ensure(&histogram->dense, sizeof(struct mp_dense), thread))
        thread->dense_count++;
}

bool mp_histogram_add_sparse(struct mp_histogram *histogram, uint64_t value)
{
    uint32_t bucket = mp_bucket_of(value), part = bucket / MP_COARSE_WIDTH % MP_COARSE_PER_OCTAVE;
    mp_ref octave_ref = histogram->octaves[bucket / MP_BUCKETS_PER_OCTAVE];
    struct mp_octave *octave = mp_at(octave_ref);
    if (mp_unlikely(!octave_ref || !octave->leaves[part]))
        return false;
    uint32_t *count = (uint32_t *)mp_at(octave->leaves[part]) + bucket % MP_COARSE_WIDTH;
    mp_local_add(&histogram->sum, value);
    mp_local_increment32(&octave->recent[part]);
    if (mp_unlikely(mp_local_increment32(count)))
        mp_histogram_carry(histogram, bucket);
    if (value < MP_DENSE_VALUES && mp_unlikely(*count == BUSY))
        add_dense_part(mp_self.thread, histogram);
    return true;
}

bool mp_histogram_add(struct mp_thread *thread, struct mp_histogram *histogram, uint64_t value)
{
    if (!count_of(thread, histogram, mp_bucket_of(value)))
        return false;
    lower_to(&histogram->min, value);
    mp_raise_to(&histogram->max, value);
    return mp_histogram_add_inline(histogram, value);
}

static bool add_to_bucket(struct mp_thread *thread, struct mp_histogram *histogram, uint32_t bucket,
                          uint64_t amount)
{
    uint32_t *count = count_of(thread, histogram, bucket);
    if (!count)
        return false;
    amount += *count;
    mp_store(count, (uint32_t)amount);
    if (!(amount >> 32))
        return true;
    struct mp_histogram *carry = mp_histogram_at(thread, &histogram->carry);
    return carry && add_to_bucket(thread, carry, bucket, amount >> 32);
}

static bool add_counts(struct mp_thread *thread, struct mp_histogram *histogram, uint32_t first,
                       const uint32_t *counts, uint32_t length, unsigned shift)
{
    for (uint32_t i = 0; i < length; i++)
        if (counts[i] && !add_to_bucket(thread, histogram, first + i, (uint64_t)counts[i] << shift))
            return false;
    return true;
}

static bool add_leaves(struct mp_thread *thread, struct mp_histogram *histogram,
                       const struct mp_histogram *other, unsigned shift)
{
    for (uint32_t index = 0; index < MP_OCTAVES; index++) {
        const struct mp_octave *octave = mp_at(other->octaves[index]);
        for (uint32_t part = 0; other->octaves[index] && part < MP_COARSE_PER_OCTAVE; part++)
            if (octave->leaves[part] &&
                !add_counts(thread, histogram,
                            index * MP_BUCKETS_PER_OCTAVE + part * MP_COARSE_WIDTH,
                            mp_at(octave->leaves[part]), MP_COARSE_WIDTH, shift))
                return false;
    }
    return true;
}

bool mp_histogram_merge(struct mp_thread *thread, struct mp_histogram *histogram,
                        const struct mp_histogram *other)
{
    histogram->sum += other->sum;
    lower_to(&histogram->min, other->min);
    mp_raise_to(&histogram->max, other->max);
    const struct mp_dense *dense = mp_at(other->dense);
    return add_leaves(thread, histogram, other, 0) &&
           (!other->dense || add_counts(thread, histogram, 0, dense->counts, MP_DENSE_VALUES, 0)) &&
           (!other->carry || add_leaves(thread, histogram, mp_at(other->carry), 32));
}

void mp_histogram_clear(struct mp_histogram *histogram)
{
    histogram->sum = histogram->max = histogram->carry = 0;
    histogram->min = UINT64_MAX;
    if (histogram->dense)
        mp_zero(mp_at(histogram->dense), sizeof(struct mp_dense));
    for (size_t index = 0; index < MP_OCTAVES; index++) {
        struct mp_octave *octave = mp_at(histogram->octaves[index]);
        for (size_t part = 0; histogram->octaves[index] && part < MP_COARSE_PER_OCTAVE; part++) {
            octave->recent[part] = 0;
            if (octave->leaves[part])
                mp_zero(mp_at(octave->leaves[part]), LEAF_SIZE);
        }
    }
}
