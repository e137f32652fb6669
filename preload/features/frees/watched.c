#include "features/frees/watched.h"

#include "base/hash.h"
#include "base/sys.h"

#include <sys/mman.h>

enum { GRANULE_BITS = 6, PAGE_BITS = 12, BUCKET_BITS = 14, WAYS = 8, COUNTED_PAGES = 16384 };

static struct table {
    /* How many addresses lie in the pages that share each counter. Never too few. */
    uint32_t in_page[COUNTED_PAGES];
    uint8_t in_granule[4 << BUCKET_BITS]; /* likewise; those that share one share a bucket */
    uintptr_t buckets[1 << BUCKET_BITS][WAYS];
} * watched;

void *mp_map_racing(void **place, size_t size)
{
    void *memory = mp_load_acquire(place);
    if (mp_likely(memory))
        return memory;
    long fresh = mp_sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mp_sys_failed(fresh))
        return NULL;
    /* These tables are sparse. */
    mp_sys(SYS_madvise, fresh, size, MADV_NOHUGEPAGE);
    if (mp_compare_exchange(place, &memory, (void *)fresh))
        return (void *)fresh;
    mp_sys(SYS_munmap, fresh, size);
    return memory;
}

/* Threads' arenas are a power of two apart, and must not share their counters. */
static uint32_t *counter_of(struct table *table, uintptr_t address)
{
    uintptr_t page = address >> PAGE_BITS;
    return &table->in_page[(page + mp_hash_word(page / COUNTED_PAGES, 32)) % COUNTED_PAGES];
}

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
    mp_fetch_add(counter_of(table, address), change);
    mp_fetch_add(&table->in_granule[granule_of(address) % MP_COUNT(table->in_granule)], change);
}

enum mp_watching mp_watch_address(uintptr_t address)
{
    struct table *table = mp_map_racing((void **)&watched, sizeof *watched);
    if (!table || !address)
        return MP_NOT_WATCHED;
    uintptr_t *bucket = bucket_of(table, address);
    for (int way = 0; way < WAYS; way++)
        if (mp_load(&bucket[way]) == address)
            return MP_WATCHED_ALREADY;
    count(table, address, 1);
    for (int way = 0; way < WAYS; way++) {
        uintptr_t present = mp_load(&bucket[way]);
        if (!present && mp_compare_exchange(&bucket[way], &present, address))
            return MP_NEWLY_WATCHED;
    }
    count(table, address, -1);
    return MP_NOT_WATCHED;
}

bool mp_unwatch_address(uintptr_t address)
{
    struct table *table = mp_load_acquire(&watched);
    if (!table || !address || !mp_load(counter_of(table, address)))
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
    if (size >> PAGE_BITS > COUNTED_PAGES) {
        for (size_t i = 0; i < MP_COUNT(table->buckets); i++)
            search_bucket(table->buckets[i], start, size, visit);
        return;
    }
    for (uintptr_t at = start, end; at < start + size; at = end) {
        end = MP_MIN((at | ((1 << PAGE_BITS) - 1)) + 1, start + size);
        if (!mp_load(counter_of(table, at)))
            continue;
        for (uintptr_t i = granule_of(at), last = granule_of(end - 1); i <= last; i++)
            if (mp_unlikely(mp_load(&table->in_granule[i % MP_COUNT(table->in_granule)])))
                search_bucket(table->buckets[i % MP_COUNT(table->buckets)], start, size, visit);
    }
}

void mp_each_watched(uintptr_t start, size_t size, mp_address_visitor *visit)
{
    struct table *table = mp_load_acquire(&watched);
    if (table &&
        (start % (1 << PAGE_BITS) + size > 1 << PAGE_BITS || mp_load(counter_of(table, start))))
        search(table, start, size, visit);
}

void mp_release_watched(void)
{
    struct table *table = mp_exchange(&watched, NULL);
    if (table)
        mp_sys(SYS_munmap, table, sizeof *table);
}
