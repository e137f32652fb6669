/* Points grow apart with the recording's age: some 550 in the first week, and 20 in the next. */
#include "features/heap/curve.h"

#include "features/heap/resident.h"
#include "probe/overhead.h"
#include "runtime/clock.h"
#include "runtime/storage.h"

#include <sys/auxv.h>

enum { PART_OF_AGE = 32, SHORTEST_GAP_US = 4000 };

uint64_t mp_page_size;

void mp_start_curve(void)
{
    mp_page_size = getauxval(AT_PAGESZ);
}

static void fill(struct mp_heap_point *point, uint64_t now)
{
    struct mp_ledger *ledgers = mp_state->heap.ledgers;
    mp_store(&point->at, 0);
    point->live = mp_load(&ledgers[MP_OF_HEAP].live);
    point->most = mp_exchange(&ledgers[MP_OF_HEAP].most, 0);
    point->mapped = mp_load(&ledgers[MP_OF_MAPPINGS].live);
    point->resident = point->anonymous = 0;
    mp_store_release(&point->at, now);
}

void mp_add_point(uint64_t now)
{
    struct mp_heap_of_image *heap = &mp_state->heap;
    uint64_t age = mp_excess(now, MP_MAX(mp_state->start_tick, mp_load(&mp_state->reset_tick)));
    uint64_t due = mp_load(&heap->point_due), shortest = mp_rough_ticks_of_us(SHORTEST_GAP_US);
    if (now < due ||
        !mp_compare_exchange(&heap->point_due, &due, now + MP_MAX(age / PART_OF_AGE, shortest)))
        return;
    /* A process that ends this soon has its last point alone. */
    if (age < shortest)
        return;
    uint32_t index = mp_fetch_add(&heap->point_count, 1);
    struct mp_heap_point *page = index < MP_POINT_PAGES * MP_POINTS_PER_PAGE
                                     ? mp_ensure(&heap->point_pages[index / MP_POINTS_PER_PAGE],
                                                 sizeof *page * MP_POINTS_PER_PAGE, NULL)
                                     : NULL;
    if (!page)
        return;
    fill(&page[index % MP_POINTS_PER_PAGE], now);
    mp_try_resident_set(&page[index % MP_POINTS_PER_PAGE], now);
}

void mp_end_curve(void)
{
    if (!mp_state->heap.sites)
        return;
    fill(&mp_state->heap.last, mp_now());
    /* A state's many tenants are spared the reading, which only the last one's would outlast. */
    if (!mp_state->pool.earlier)
        mp_read_resident_set(&mp_state->heap.last);
}
