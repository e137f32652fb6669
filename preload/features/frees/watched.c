#include "features/frees/watched.h"

#include "base/sys.h"
#include "base/text.h"
#include "runtime/storage.h"

enum { GRANULE_BITS = 6, PAGE_BITS = MP_NEAR_BITS, BUCKET_BITS = 14, WAYS = 8 };

uint16_t mp_watched_near[1 << MP_NEAR_COUNTER_BITS];

static struct table {
    /* How many addresses lie in the granules that share each counter, and so a bucket. */
    uint8_t in_granule[4 << BUCKET_BITS];
    uintptr_t buckets[1 << BUCKET_BITS][WAYS];
} * watched;

/* A page's granules follow each other, so that a block is searched in order. */
static uintptr_t granule_of(uintptr_t address)
{
    return (address >> GRANULE_BITS) + mp_hash_word(address >> PAGE_BITS, BUCKET_BITS + 2);
}

static uintptr_t *bucket_of(struct table *table, uintptr_t address)
{
    return table->buckets[granule_of(address) % MP_COUNT(table->buckets)];
}

static void count(struct table *table, uintptr_t address, int change)
{
    mp_fetch_add(mp_near_counter(address), change);
    mp_fetch_add(mp_near_counter(address - MP_NEAR), change);
    mp_fetch_add(&table->in_granule[granule_of(address) % MP_COUNT(table->in_granule)], change);
}

bool mp_watch_address(uintptr_t address)
{
    struct table *table = mp_map_once((void **)&watched, sizeof *watched);
    if (!table || !address)
        return false;
    uintptr_t *bucket = bucket_of(table, address);
    for (int way = 0; way < WAYS; way++)
        if (mp_load(&bucket[way]) == address)
            return true;
    count(table, address, 1);
    for (int way = 0; way < WAYS; way++) {
        uintptr_t present = mp_load(&bucket[way]);
        if (!present && mp_compare_exchange(&bucket[way], &present, address))
            return true;
    }
    count(table, address, -1);
    return false;
}

bool mp_unwatch_address(uintptr_t address)
{
    struct table *table = mp_load_acquire(&watched);
    if (!table || !address || !mp_may_be_near_watched(address))
        return false;
    uintptr_t *bucket = bucket_of(table, address);
    bool found = false;
    /* Two readers of a lock may both have added it. */
    for (int way = 0; way < WAYS; way++) {
        uintptr_t present = mp_load(&bucket[way]);
        if (present == address && mp_compare_exchange(&bucket[way], &present, 0)) {
            count(table, address, -1);
            found = true;
        }
    }
    return found;
}

static __attribute__((noinline)) void search_bucket(const uintptr_t *bucket, uintptr_t start,
                                                    size_t size, mp_address_visitor *visit)
{
    for (int way = 0; way < WAYS; way++) {
        uintptr_t address = mp_load(&bucket[way]);
        if (mp_unlikely(address - start < size) && address)
            visit(address);
    }
}

static __attribute__((noinline)) void search(struct table *table, uintptr_t start, size_t size,
                                             mp_address_visitor *visit)
{
    if (size >> PAGE_BITS > MP_COUNT(table->buckets)) {
        for (size_t i = 0; i < MP_COUNT(table->buckets); i++)
            search_bucket(table->buckets[i], start, size, visit);
        return;
    }
    for (uintptr_t at = start, end; at < start + size; at = end) {
        end = MP_MIN((at | ((1 << PAGE_BITS) - 1)) + 1, start + size);
        if (!mp_may_be_near_watched(at))
            continue;
        for (uintptr_t i = granule_of(at), last = granule_of(end - 1); i <= last; i++)
            if (mp_unlikely(mp_load(&table->in_granule[i % MP_COUNT(table->in_granule)])))
                search_bucket(table->buckets[i % MP_COUNT(table->buckets)], start, size, visit);
    }
}

/* Cheaper than a search, for the usual block: it shares at most its page with an address. */
static bool is_surely_clear(const struct table *table, uintptr_t start, size_t size)
{
    if (size <= MP_NEAR && !mp_may_be_near_watched(start))
        return true;
    if (start % (1 << PAGE_BITS) + size > 1 << PAGE_BITS)
        return false;
    for (uintptr_t i = granule_of(start), at = start & -(uintptr_t)(1 << GRANULE_BITS);
         at < start + size; i++, at += 1 << GRANULE_BITS)
        if (mp_load(&table->in_granule[i % MP_COUNT(table->in_granule)]))
            return false;
    return true;
}

void mp_each_watched(uintptr_t start, size_t size, mp_address_visitor *visit)
{
    struct table *table = mp_load_acquire(&watched);
    if (table && !is_surely_clear(table, start, size))
        search(table, start, size, visit);
}

void mp_release_watched(void)
{
    struct table *table = mp_exchange(&watched, NULL);
    if (!table)
        return;
    mp_sys(SYS_munmap, table, sizeof *table);
    mp_zero(mp_watched_near, sizeof mp_watched_near);
}
