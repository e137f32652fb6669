/*
 * The table grows by levels, so nothing ever moves. Each is four times the one before while they
 * are small, and then twice. In each level an address has two buckets.
 */
#include "features/heap/blocks.h"

#include "base/hash.h"
#include "base/sys.h"
#include "base/text.h"
#include "features/heap/updates.h"
#include "runtime/storage.h"

#include <sys/mman.h>
#include <sys/resource.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum {
    WAYS = 8,
    /* Bytes of addresses with one bucket, and with one run of buckets. */
    NEIGHBOURHOOD = 64,
    REGION = 4096,
    AHEAD = 3, /* buckets to prefetch, for a program that goes through its blocks in order */
    FIRST_BITS = 5,
    SMALL_LEVELS = 6,
    LEVELS = 15,
    /* A level may take this part of a limit on the address space. */
    PART_OF_LIMIT = 16,
    USUAL_32NDS = 20,
    HUGE_PAGE = 2 << 20
};

#define FROM_ROLE (UINT64_C(1) << 62)
#define HIDDEN (UINT64_C(1) << 63)

struct bucket {
    uint64_t keys[WAYS];
    struct mp_block blocks[WAYS];
};

_Static_assert(!(sizeof(struct bucket) & (sizeof(struct bucket) - 1)), "see block_at()");

_Alignas(MP_ARCH_LARGEST_PAGE) uint8_t mp_block_filter[MP_FILTER_SIZE];

const char *mp_is_alone = "";

static void *levels[LEVELS];
MP_SET_AT_FORK static uint32_t level_count;
MP_SET_AT_FORK static bool cannot_grow;
static _Alignas(MP_LINE) uint64_t block_count;
static uint32_t lucky_level; /* where the last search ended */

static unsigned bits_of(uint32_t level)
{
    return FIRST_BITS + level + MP_MIN(level, SMALL_LEVELS - 1U);
}

static size_t bytes_of(uint32_t level)
{
    return sizeof(struct bucket) << bits_of(level);
}

static uint64_t room_in(uint32_t count)
{
    uint32_t small = MP_MIN(count, (uint32_t)SMALL_LEVELS);
    uint64_t buckets = (((UINT64_C(1) << 2 * small) - 1) / 3) << FIRST_BITS;
    return WAYS * (buckets + (UINT64_C(1) << bits_of(count)) - (UINT64_C(1) << bits_of(small)));
}

/*
 * Neighbours are often allocated and freed together, so their buckets lie in a row. The second
 * choice parts those that have the same first.
 */
MP_INLINE struct bucket *bucket_of(uint64_t key, uint32_t level, unsigned choice)
{
    uint64_t run = choice ? key - key % REGION + key % NEIGHBOURHOOD + 1 : key - key % REGION;
    uint64_t first = mp_mix(mp_mix(0, run), level) >> (64 - bits_of(level));
    uint64_t mask = (UINT64_C(1) << bits_of(level)) - 1;
    return (struct bucket *)levels[level] + ((first + key % REGION / NEIGHBOURHOOD) & mask);
}

static struct mp_block *block_at(uint64_t *place)
{
    struct bucket *bucket = (struct bucket *)((uintptr_t)place & -sizeof *bucket);
    return &bucket->blocks[place - bucket->keys];
}

static uint64_t key_of(uintptr_t address, enum mp_block_source source)
{
    return (address & MP_DETAIL_VALUE_MASK) | (source == MP_FROM_ROLE ? FROM_ROLE : 0);
}

static bool leaves_room(size_t bytes)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    if (bytes >= HUGE_PAGE)
        mp_sys(SYS_prlimit64, 0, RLIMIT_AS, NULL, &limit);
    return bytes <= limit.rlim_cur / PART_OF_LIMIT;
}

/* Whether there are now more levels than `count`. */
static MP_COLD bool grow(uint32_t count)
{
    if (mp_load(&cannot_grow))
        return false;
    void *level = count < LEVELS && leaves_room(bytes_of(count))
                      ? mp_map_once(&levels[count], bytes_of(count))
                      : NULL;
    if (!level) {
        mp_store(&cannot_grow, true);
        mp_pass_limit(MP_LIMIT_BLOCKS);
        return false;
    }
    if (!mp_compare_exchange(&level_count, &(uint32_t){count}, count + 1))
        return true;
    /* A child starts empty, so neither it nor its parent need copy these pages. */
    mp_sys(SYS_madvise, level, bytes_of(count), MADV_WIPEONFORK);
    if (!count)
        mp_sys(SYS_madvise, mp_block_filter, sizeof mp_block_filter, MADV_WIPEONFORK);
    if (bytes_of(count) >= HUGE_PAGE)
        mp_sys(SYS_madvise, level, bytes_of(count), MADV_HUGEPAGE);
    /* Every page is touched soon, and this way the table's part of the resident set is known. */
    mp_sys(SYS_madvise, level, bytes_of(count), MADV_POPULATE_WRITE);
    return true;
}

static void add_to_filter(uint64_t key, int change)
{
    uint8_t *place = mp_filter_of(key), count = mp_load(place);
    while (count != UINT8_MAX && !mp_shared_compare_exchange(place, &count, count + change))
        continue;
}

/* The first of the key's places in that level that holds `wanted`, which it replaces. */
static uint64_t *replace_in(uint32_t level, uint64_t key, uint64_t wanted, uint64_t value)
{
    for (unsigned choice = 0; choice < 2; choice++) {
        struct bucket *bucket = bucket_of(key, level, choice);
        if (level >= SMALL_LEVELS) {
            __builtin_prefetch((void *)((uintptr_t)bucket - AHEAD * sizeof *bucket));
            __builtin_prefetch((void *)((uintptr_t)bucket + AHEAD * sizeof *bucket));
        }
        for (uint64_t *place = bucket->keys; place < bucket->keys + WAYS; place++) {
            uint64_t found = mp_load(place);
            if (found == wanted && mp_shared_compare_exchange(place, &found, value))
                return place;
        }
    }
    return NULL;
}

static uint64_t *claim(uint64_t key, uint32_t count)
{
    uint64_t *place = NULL;
    while (!place && count)
        place = replace_in(--count, key, 0, key);
    return place;
}

void mp_prefetch_block(uintptr_t address, enum mp_block_source source)
{
    uint32_t count = mp_load_acquire(&level_count);
    if (count)
        __builtin_prefetch(bucket_of(key_of(address, source), count - 1, 0), 1);
}

struct mp_block *mp_add_block(uintptr_t address, enum mp_block_source source, struct mp_block block)
{
    uint64_t key = key_of(address, source), *place;
    uint32_t count = mp_load_acquire(&level_count);
    if (mp_load(&block_count) * 32 >= room_in(count) * USUAL_32NDS)
        count += grow(count);
    while (!(place = claim(key, count)))
        if (!grow(count++))
            return NULL;
    *block_at(place) = block;
    add_to_filter(key, 1);
    mp_shared_add(&block_count, 1);
    return block_at(place);
}

static mp_block_place hide_in(uint32_t level, uint64_t key)
{
    return key ? (mp_block_place)replace_in(level, key, key, key | HIDDEN) : 0;
}

mp_block_place mp_hide_block(uintptr_t address, enum mp_block_source source)
{
    uint64_t key = key_of(address, source);
    uint32_t count = mp_load_acquire(&level_count), lucky = mp_load(&lucky_level);
    mp_block_place place = lucky < count ? hide_in(lucky, key) : 0;
    for (uint32_t level = count; !place && level--;)
        if (level != lucky && (place = hide_in(level, key)))
            mp_store(&lucky_level, level);
    return place;
}

mp_block_place mp_hide_recent_block(uintptr_t address, enum mp_block_source source)
{
    uint32_t count = mp_load_acquire(&level_count);
    return count ? hide_in(count - 1, key_of(address, source)) : 0;
}

void mp_unhide_block(mp_block_place place)
{
    mp_store_release((uint64_t *)place, *(uint64_t *)place & ~HIDDEN);
}

struct mp_block mp_remove_block(mp_block_place place)
{
    uint64_t *key = (uint64_t *)place;
    struct mp_block block = *block_at(key);
    add_to_filter(*key, -1);
    mp_store_release(key, 0);
    mp_shared_add(&block_count, -1);
    return block;
}

uint64_t mp_block_count(void)
{
    return mp_load(&block_count);
}

unsigned mp_block_crowding(void)
{
    if (mp_likely(!mp_load(&cannot_grow)))
        return 0;
    uint64_t used = mp_load(&block_count) * 32 / MP_MAX(room_in(mp_load(&level_count)), 1U);
    return used < USUAL_32NDS ? 0 : MP_MIN(used, 32U) - USUAL_32NDS + 1;
}

size_t mp_block_table_bytes(void)
{
    return room_in(mp_load(&level_count)) / WAYS * sizeof(struct bucket);
}

static void wipe(void *memory, size_t size)
{
    if (mp_sys(SYS_madvise, memory, size, MADV_DONTNEED))
        mp_zero(memory, size);
}

/* The levels stay mapped, for a probe that the forking signal handler has interrupted. */
void mp_forget_blocks(void)
{
    cannot_grow = false;
    if (!level_count)
        return;
    wipe(mp_block_filter, sizeof mp_block_filter);
    while (level_count) {
        level_count--;
        wipe(levels[level_count], bytes_of(level_count));
    }
    block_count = 0;
}

void mp_release_blocks(void)
{
    mp_forget_blocks();
    for (uint32_t level = 0; level < LEVELS && levels[level]; level++) {
        mp_sys(SYS_munmap, levels[level], bytes_of(level));
        levels[level] = NULL;
    }
}
