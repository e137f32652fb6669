/* Any part of a mapping can go, so they are kept in order, under a lock as in the kernel. */
#include "features/heap/mapped.h"

#include "base/sys.h"
#include "features/heap/curve.h"
#include "features/heap/ledger.h"
#include "probe/overhead.h"
#include "runtime/storage.h"

struct mapping {
    uintptr_t start, end;
    uint64_t born;
    mp_ref site;
    uint32_t tid;
};

/* The highest first: the kernel maps downwards, so most are added at the end. */
static struct mapping *mappings;
MP_SET_AT_FORK static size_t count;

/* The first that starts below `address`. */
static size_t first_below(uintptr_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (mappings[middle].start < address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool insert(size_t at, struct mapping mapping)
{
    if (count == MP_MOST_MAPPINGS ||
        !mp_map_once((void **)&mappings, MP_MOST_MAPPINGS * sizeof *mappings)) {
        mp_pass_limit(MP_LIMIT_MAPPINGS);
        return false;
    }
    for (size_t i = count++; i > at; i--)
        mappings[i] = mappings[i - 1];
    mappings[at] = mapping;
    return true;
}

static void end_mapping(size_t at, uint64_t now)
{
    struct mp_heap_site *site = mp_at(mappings[at].site);
    mp_count_lifetime(site, MP_PARTS_PER_BLOCK, mp_excess(now, mappings[at].born));
    if (!mp_thread_is_registered() || mappings[at].tid != mp_self.thread->tid)
        mp_fetch_add(&site->counts.freed_elsewhere, MP_PARTS_PER_BLOCK);
    for (count--; at < count; at++)
        mappings[at] = mappings[at + 1];
}

/* Returns how many pieces are left of it. */
static size_t cut_mapping(size_t at, uintptr_t start, uintptr_t end, uint64_t now)
{
    struct mapping whole = mappings[at], above = whole;
    struct mp_heap_site *site = mp_at(whole.site);
    size_t pieces = whole.start < start;
    uint64_t left = pieces ? start - whole.start : 0;
    above.start = end;
    if (pieces)
        mappings[at].end = start;
    if (end < whole.end && (!pieces || insert(at, above))) {
        mappings[at] = above;
        left += whole.end - end;
        pieces++;
    }
    if (!pieces)
        end_mapping(at, now);
    uint64_t gone = whole.end - whole.start - left;
    mp_lower_held(site, (struct mp_amount){gone, pieces ? 0 : MP_PARTS_PER_BLOCK, 0}, gone, now);
    if (pieces == 2)
        mp_raise_held(site, (struct mp_amount){0, MP_PARTS_PER_BLOCK, 0}, 0, now);
    return pieces;
}

static void cut(uintptr_t start, uint64_t size, uint64_t born_before, uint64_t now)
{
    uintptr_t end = start + (size + mp_page_size - 1) / mp_page_size * mp_page_size;
    for (size_t at = first_below(end); size && at < count && mappings[at].end > start;)
        at += mappings[at].born <= born_before ? cut_mapping(at, start, end, now) : 1;
}

static uint64_t lock(void)
{
    uint64_t signals = mp_sys_block_signals();
    mp_lock_word(&mp_image.mappings_lock);
    return signals;
}

static void unlock(uint64_t signals)
{
    mp_unlock_word(&mp_image.mappings_lock);
    mp_sys_restore_signals(signals);
}

void mp_mapped(const struct mp_new_block *fresh, struct mp_heap_pick pick)
{
    struct mp_heap_work work;
    if (!mp_begin_heap_work(&work))
        return;
    uint64_t start = fresh->address, size = fresh->size, ticks = mp_ticks_of_pick(&work, pick);
    struct mp_heap_site *site =
        mp_heap_site_of(work.thread, fresh->probe, size, MP_OF_MAPPINGS, fresh->caller);
    struct mp_amount whole = {size, MP_PARTS_PER_BLOCK, 0};
    uint64_t signals = lock(), now = work.began;
    cut(start, size, UINT64_MAX, now);
    if (site)
        mp_count_allocation(site, whole, ticks);
    struct mapping mapping = {start, start + size, now, mp_ref_of(site), work.thread->tid};
    if (site && insert(first_below(start), mapping))
        mp_raise_held(site, whole, size, now);
    else
        mp_pass_limit(MP_LIMIT_MAPPINGS);
    unlock(signals);
    mp_end_heap_work(&work);
}

void mp_unmapped(uintptr_t start, uint64_t size, uint64_t began)
{
    if (!mp_load(&count))
        return;
    struct mp_heap_work work;
    mp_begin_heap_work(&work);
    uint64_t signals = lock();
    cut(start, size, began, work.began);
    unlock(signals);
    mp_end_heap_work(&work);
}

void mp_forget_mapped(void)
{
    count = 0;
}

void mp_release_mapped(void)
{
    if (mappings)
        mp_sys(SYS_munmap, mappings, MP_MOST_MAPPINGS * sizeof *mappings);
    mappings = NULL;
    count = 0;
}
