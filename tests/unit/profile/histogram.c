#include "probe/histogram.h"
#include "base/hash.h"
#include "profile/section.h"
#include "runtime/storage.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

static struct mp_histogram *histogram;

static void start(void)
{
    cr_assert_eq(mp_storage_create(NULL, &mp_state), 0);
    mp_self.thread = mp_allocate_shared(sizeof *mp_self.thread);
    histogram = mp_histogram_at(mp_self.thread, &(mp_ref){0});
}

static int to_stream(void *stream, const char *text, size_t length)
{
    fwrite(text, 1, length, stream);
    return 0;
}

static const char *as_text(void)
{
    static char text[1 << 20];
    static struct mp_writer writer;
    FILE *stream = fmemopen(text, sizeof text, "w");
    writer = (struct mp_writer){.view = mp_own_view(), .sink = {to_stream, stream}};
    mp_copy_histogram(&writer, histogram);
    mp_write_histogram_copy(&writer);
    mp_put_end(&writer);
    fclose(stream);
    *strstr(text, "\nend") = '\0';
    return text;
}

TestSuite(histogram, .init = start);

Test(histogram, keeps_sum_minimum_and_maximum_exact_beyond_its_last_bucket)
{
    const uint64_t values[] = {1001, 0, 1001, UINT64_C(1) << 50};
    for (size_t i = 0; i < MP_COUNT(values); i++)
        cr_assert(mp_histogram_add(mp_self.thread, histogram, values[i]));
    cr_expect_str_eq(as_text(), " sum=1125899906844626 min=0 max=1125899906842624\n"
                                "buckets 0:1 1000:2 280375465082880:1");
}

Test(histogram, counts_past_32_bits)
{
    mp_histogram_add(mp_self.thread, histogram, 0);
    const struct mp_octave *row = mp_at(histogram->octaves[0]);
    *(uint32_t *)mp_at(row->leaves[0]) = UINT32_MAX;
    mp_histogram_add(mp_self.thread, histogram, 0);
    mp_histogram_add(mp_self.thread, histogram, 0);
    cr_expect_str_eq(as_text(), " sum=0 min=0 max=0\nbuckets 0:4294967297");
}

Test(histogram, a_busy_one_adds_its_dense_part_to_its_leaves)
{
    for (int i = 0; i < 1000; i++)
        mp_histogram_add(mp_self.thread, histogram, 52);
    cr_assert(histogram->dense && mp_histogram_add_inline(histogram, 52));
    mp_histogram_add(mp_self.thread, histogram, 255);
    ((struct mp_dense *)mp_at(histogram->dense))->counts[200] = UINT32_MAX;
    mp_histogram_add_inline(histogram, 200);
    cr_expect_str_eq(as_text(), " sum=52507 min=52 max=255\nbuckets 52:1001 200:4294967296 255:1");
}

Test(histogram, agrees_with_a_plain_array_on_random_values)
{
    static uint64_t expected[MP_BUCKETS];
    for (uint64_t i = 1; i <= 100000; i++) {
        uint64_t value = (uint64_t)mp_hash_word(i, 32) << 12 >> mp_hash_word(i * i, 5);
        expected[mp_bucket_of(value)]++;
        cr_assert(mp_histogram_add(mp_self.thread, histogram, value));
    }
    const char *text = as_text();
    for (const char *colon = text; (colon = strchr(colon + 1, ':'));) {
        uint64_t lowest = strtoull(memrchr(text, ' ', colon - text), NULL, 10);
        expected[mp_bucket_of(lowest)] -= strtoull(colon + 1, NULL, 10);
    }
    for (size_t bucket = 0; bucket < MP_BUCKETS; bucket++)
        cr_assert_eq(expected[bucket], 0, "bucket %zu", bucket);
}

Test(histogram, merging_adds_leaves_dense_parts_and_carries)
{
    struct mp_histogram *other = mp_histogram_at(mp_self.thread, &(mp_ref){0});
    for (int i = 0; i < 1000; i++)
        mp_histogram_add(mp_self.thread, other, 52);
    mp_histogram_add(mp_self.thread, other, 1000);
    ((struct mp_dense *)mp_at(other->dense))->counts[200] = UINT32_MAX;
    mp_histogram_carry(other, 52);
    mp_histogram_add(mp_self.thread, histogram, 200);
    cr_assert(mp_histogram_merge(mp_self.thread, histogram, other));
    cr_expect_str_eq(as_text(), " sum=53200 min=52 max=1000\n"
                                "buckets 52:4294968296 200:4294967296 1000:1");
}
