/* Points grow apart with the age of the recording: some 550 in the first week, and 20 in the next.
 */
#include "features/heap/curve.h"

#include "base/sys.h"
#include "features/heap/blocks.h"
#include "probe/overhead.h"
#include "runtime/clock.h"
#include "runtime/helper.h"
#include "runtime/storage.h"

#include <sys/auxv.h>

enum { PART_OF_AGE = 32, SHORTEST_GAP_US = 4000, READ_ONE_PART_IN = 500 };

uint64_t mp_page_size;

void mp_start_curve(void)
{
    mp_page_size = getauxval(AT_PAGESZ);
}

enum { STATM_SIZE = 96 };

static long read_statm(void *text)
{
    return mp_sys_read_file("/proc/self/statm", text, STATM_SIZE);
}

static void read_resident_set(struct mp_heap_point *point)
{
    char text[STATM_SIZE] = "";
    uint64_t all, resident, in_files, signals = mp_sys_block_signals();
    mp_run_with_own_descriptors(read_statm, text);
    mp_sys_restore_signals(signals);
    const char *at = mp_parse_number(text, 10, &all);
    at = at && *at ? mp_parse_number(at + 1, 10, &resident) : NULL;
    at = at && *at ? mp_parse_number(at + 1, 10, &in_files) : NULL;
    if (!at)
        return;
    uint64_t table = mp_block_table_bytes(), state = mp_load(&mp_state->reserved);
    point->resident = mp_excess(resident * mp_page_size, table + state);
    point->anonymous = mp_excess(mp_excess(resident, in_files) * mp_page_size,
                                 table + (mp_state->is_private ? state : 0));
}

static void fill(struct mp_heap_point *point, uint64_t now, bool with_resident_set)
{
    struct mp_ledger *ledgers = mp_state->heap.ledgers;
    mp_store(&point->at, 0);
    point->live = mp_load(&ledgers[MP_OF_HEAP].live);
    point->most = mp_exchange(&ledgers[MP_OF_HEAP].most, 0);
    point->mapped = mp_load(&ledgers[MP_OF_MAPPINGS].live);
    point->resident = point->anonymous = 0;
    if (with_resident_set)
        read_resident_set(point);
    mp_store_release(&point->at, now);
}

/* Among threads a reading waits for a thread of its own, which may take a while to get a CPU. */
static bool would_keep_others_waiting(void)
{
    return mp_load(&mp_state->thread_count) > 1 && mp_thread_is_registered() &&
           mp_self.thread->locks.held_count;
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
    bool reads = now >= mp_load(&heap->reading_due) && !would_keep_others_waiting();
    fill(&page[index % MP_POINTS_PER_PAGE], now, reads);
    if (reads)
        mp_store(&heap->reading_due, now + mp_excess(mp_now(), now) * READ_ONE_PART_IN);
}

void mp_end_curve(void)
{
    /* A state's many tenants are spared the reading, which only the last one's would outlast. */
    if (mp_state->heap.sites)
        fill(&mp_state->heap.last, mp_now(), !mp_state->pool.earlier);
}
