#include "top/recent.h"

#include "base/compiler.h"
#include "profile/buckets.h"

typedef MP_VECTOR(struct mp_dump_bucket) buckets;

/* The totals of a function's calls at one rate of sampling, in one snapshot. */
struct tally {
    uint64_t id, sample;
    bool stalls;
    uint64_t sampled, skipped, sum, self, recursive, max;
    uint64_t probe, cost; /* the section's calibration */
    double probes, recursive_probes;
    buckets buckets;
};

struct mp_recent_image {
    uint64_t image, reset;
    bool ended;
    MP_VECTOR(struct tally) tallies; /* by id and rate */
    UT_hash_handle hh;
};

static void clear_functions(struct mp_recent *recent)
{
    for (struct mp_recent_function *each = recent->functions; each; each = each->hh.next) {
        free(each->identity);
        mp_stats_free(&each->stats);
    }
    MP_FREE_TABLE(recent->functions);
}

void mp_recent_begin(struct mp_recent *recent, uint64_t now_ns)
{
    clear_functions(recent);
    recent->window_ns = recent->taken_ns ? now_ns - recent->taken_ns : 0;
    recent->taken_ns = now_ns;
}

static int by_index(const void *left, const void *right)
{
    const struct mp_dump_bucket *a = left, *b = right;
    return MP_COMPARE(a->index, b->index);
}

static int by_id(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    int order = MP_COMPARE(a->id, b->id);
    order = order ? order : MP_COMPARE(a->sample, b->sample);
    return order ? order : MP_COMPARE(a->stalls, b->stalls);
}

static void join_equal_buckets(buckets *list)
{
    MP_SORT(*list, by_index);
    size_t kept = 0;
    MP_EACH (bucket, *list) {
        if (kept && list->items[kept - 1].index == bucket->index)
            list->items[kept - 1].count += bucket->count;
        else
            list->items[kept++] = *bucket;
    }
    list->count = kept;
    list->capacity = kept + 1;
    list->items = mp_reallocate(list->items, list->capacity, sizeof *list->items);
}

/* One for each sampling, by its index. */
static struct tally *tally_section(const struct mp_section *section)
{
    struct tally *tallies = mp_allocate(section->sampling_count + 1, sizeof *tallies);
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next)
        for (const struct mp_dump_row *row = thread->rows; row; row = row->next) {
            struct tally *tally = &tallies[row->sampling->index];
            struct mp_dump_probes probes = mp_dump_row_probes(section, row);
            tally->sum += row->time.sum;
            tally->self += row->self;
            tally->recursive += row->recursive;
            tally->probes += probes.total;
            tally->recursive_probes += probes.recursive;
            tally->max = MP_MAX(tally->max, row->time.max);
            for (size_t i = 0; i < row->time.bucket_count; i++)
                *MP_PUSH(tally->buckets) = row->time.buckets[i];
        }
    for (const struct mp_dump_function *function = section->functions; function;
         function = function->next) {
        for (const struct mp_dump_sampling *each = function->samplings; each; each = each->next) {
            struct tally *tally = &tallies[each->index];
            tally->id = function->id;
            tally->sample = each->sample;
            tally->stalls = each->stalls;
            tally->probe = section->clock.probe;
            tally->cost = section->clock.cost;
            tally->sampled = each->sampled;
            tally->skipped = each->skipped;
            join_equal_buckets(&tally->buckets);
        }
    }
    return tallies;
}

static uint64_t growth(uint64_t now, uint64_t before)
{
    return now > before ? now - before : 0;
}

/* The caller frees its buckets. */
static struct mp_dump_histogram time_between(const struct tally *before, const struct tally *now)
{
    const buckets *old = &before->buckets;
    buckets grown = {0};
    struct mp_dump_histogram difference = {.sum = growth(now->sum, before->sum)};
    size_t at = 0;
    MP_EACH (bucket, now->buckets) {
        while (at < old->count && old->items[at].index < bucket->index)
            at++;
        bool existed = at < old->count && old->items[at].index == bucket->index;
        uint64_t count = growth(bucket->count, existed ? old->items[at].count : 0);
        if (count)
            *MP_PUSH(grown) = (struct mp_dump_bucket){bucket->index, count};
        difference.count += count;
    }
    if (!grown.count)
        return (struct mp_dump_histogram){0};
    difference.buckets = grown.items;
    difference.bucket_count = grown.count;
    difference.min = mp_bucket_lowest(grown.items[0].index);
    difference.max = mp_bucket_highest(grown.items[grown.count - 1].index);
    difference.max = MP_MAX(MP_MIN(difference.max, now->max), difference.min);
    return difference;
}

/*
 * A new calibration prices the earlier calls anew, which would swamp the difference. The mean for a
 * call is safe from that, and only wrong if the number of calls inside has changed.
 */
static struct mp_dump_probes probes_between(const struct tally *before, const struct tally *now)
{
    if (now->self < now->sum && now->probe == before->probe && now->cost == before->cost)
        return (struct mp_dump_probes){
            .total = fmax(now->probes - before->probes, 0),
            .recursive = fmax(now->recursive_probes - before->recursive_probes, 0)};
    double share = (double)growth(now->sampled, before->sampled) / (double)MP_MAX(now->sampled, 1);
    return (struct mp_dump_probes){.total = now->probes * share,
                                   .recursive = now->recursive_probes * share};
}

/* Adds what a tally has gained, as if that were one row of the section. */
static void add_difference(struct mp_stats *to, const struct mp_section *section,
                           const struct mp_dump_function *function, const struct tally *now,
                           const struct tally *before)
{
    struct mp_dump_sampling window = {.sample = now->sample,
                                      .stalls = now->stalls,
                                      .sampled = growth(now->sampled, before->sampled),
                                      .skipped = growth(now->skipped, before->skipped)};
    struct mp_dump_row row = {.function = function,
                              .sampling = &window,
                              .thread = &(struct mp_dump_thread){0},
                              .count = window.sampled,
                              .skipped = window.skipped,
                              .recursive = growth(now->recursive, before->recursive),
                              .probes = probes_between(before, now),
                              .time = time_between(before, now)};
    mp_stats_add_row(to, section, &row);
    free(row.time.buckets);
}

static struct mp_recent_function *find_function(const struct mp_recent *recent,
                                                const char *identity)
{
    struct mp_recent_function *function;
    HASH_FIND_STR(recent->functions, identity, function);
    return function;
}

const struct mp_recent_function *mp_recent_of(const struct mp_recent *recent, const char *identity)
{
    static const struct mp_recent_function uncalled;
    const struct mp_recent_function *function = find_function(recent, identity);
    return function ? function : &uncalled;
}

static void add_function(struct mp_recent *recent, const struct mp_section *section,
                         const struct mp_dump_function *function, const struct tally *now,
                         const struct tally *before)
{
    struct mp_recent_function *entry = find_function(recent, function->identity);
    if (!entry) {
        entry = mp_allocate(1, sizeof *entry);
        entry->identity = mp_strdup(function->identity);
        HASH_ADD_KEYPTR(hh, recent->functions, entry->identity, strlen(entry->identity), entry);
    }
    add_difference(&entry->stats, section, function, now, before);
}

static void forget(struct mp_recent_image *image)
{
    MP_EACH (tally, image->tallies)
        free(tally->buckets.items);
    free(image->tallies.items);
    memset(&image->tallies, 0, sizeof image->tallies);
}

void mp_recent_add(struct mp_recent *recent, const struct mp_section *section)
{
    static const struct tally nothing;
    struct mp_recent_image *image;
    HASH_FIND(hh, recent->images, &section->image, sizeof section->image, image);
    if (!image) {
        image = mp_allocate(1, sizeof *image);
        image->image = section->image;
        HASH_ADD(hh, recent->images, image, sizeof image->image, image);
    } else if (image->ended) {
        return;
    }
    if (image->reset != section->clock.reset)
        forget(image);

    struct tally *tallies = tally_section(section);
    for (const struct mp_dump_function *function = section->functions;
         function && recent->window_ns > 0; function = function->next) {
        for (const struct mp_dump_sampling *each = function->samplings; each; each = each->next) {
            const struct tally *now = &tallies[each->index], *before = NULL;
            if (image->tallies.count)
                before =
                    bsearch(now, image->tallies.items, image->tallies.count, sizeof *now, by_id);
            add_function(recent, section, function, now, before ? before : &nothing);
        }
    }
    forget(image);
    image->reset = section->clock.reset;
    image->tallies.items = tallies;
    image->tallies.count = section->sampling_count;
    MP_SORT(image->tallies, by_id);
    image->ended = mp_section_is_final(section);
    if (image->ended)
        forget(image);
}

void mp_recent_release(struct mp_recent *recent)
{
    struct mp_recent_image *image = recent->images;
    HASH_CLEAR(hh, recent->images);
    for (struct mp_recent_image *next; image; image = next) {
        next = image->hh.next;
        forget(image);
        free(image);
    }
    clear_functions(recent);
}
