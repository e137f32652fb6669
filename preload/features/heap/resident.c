#include "features/heap/resident.h"

#include "base/sys.h"
#include "features/heap/blocks.h"
#include "features/heap/curve.h"
#include "probe/overhead.h"
#include "probe/stacks.h"
#include "runtime/clock.h"
#include "runtime/helper.h"
#include "runtime/settings.h"

#include <sys/resource.h>

enum {
    ONE_PART_IN = 500,
    /* The rest of a reading is waiting for a CPU. */
    MOST_CHARGED_US = 500,
    /* A holder that has to wait for the helper keeps others waiting, so it seldom does. */
    HOLDERS_PART_OF_AGE = 4,
    /* Forking such a process takes about a millisecond. */
    MOST_FORKED_KIB = 128 * 1024,
};

static struct mp_helper helper;

static long read_statm(void *context)
{
    struct mp_heap_point *point = context;
    char text[96] = "";
    long result = mp_sys_read_file("/proc/self/statm", text, sizeof text);
    uint64_t all, resident, in_files;
    const char *at = mp_parse_number(text, 10, &all);
    at = at && *at ? mp_parse_number(at + 1, 10, &resident) : NULL;
    at = at && *at ? mp_parse_number(at + 1, 10, &in_files) : NULL;
    if (!at)
        return result;
    uint64_t table = mp_block_table_bytes(), state = mp_load(&mp_state->reserved);
    mp_store(&point->anonymous, mp_excess(mp_excess(resident, in_files) * mp_page_size,
                                          table + (mp_state->is_private ? state : 0)));
    mp_store_release(&point->resident, mp_excess(resident * mp_page_size, table + state));
    return result;
}

static bool can_afford_helper(void)
{
    struct rusage usage = {0};
    return !mp_own_descriptors_need_trial() ||
           (!mp_sys(SYS_getrusage, RUSAGE_SELF, &usage) && usage.ru_maxrss <= MOST_FORKED_KIB);
}

static void take_reading(struct mp_heap_point *point, bool must_wait)
{
    uint64_t signals = mp_sys_block_signals();
    bool is_alone = mp_is_single_threaded();
    if ((is_alone || can_afford_helper()) && !mp_is_short_of_stack()) {
        if (is_alone || must_wait)
            mp_run_with_own_descriptors(read_statm, point);
        else
            mp_start_among_threads(&helper, read_statm, point);
    }
    mp_sys_restore_signals(signals);
}

void mp_try_resident_set(struct mp_heap_point *point, uint64_t now)
{
    /* A detach must not leave a helper behind. */
    bool must_wait = mp_settings.attached;
    uint64_t due = mp_load(&mp_state->heap.reading_due);
    if (must_wait && due && mp_thread_is_registered() && mp_self.thread->locks.held_count)
        due += mp_excess(now, mp_state->start_tick) / HOLDERS_PART_OF_AGE;
    if (now < due)
        return;
    take_reading(point, must_wait);
    uint64_t took = MP_MIN(mp_excess(mp_now(), now), mp_rough_ticks_of_us(MOST_CHARGED_US));
    mp_store(&mp_state->heap.reading_due, now + took * ONE_PART_IN);
}

void mp_read_resident_set(struct mp_heap_point *point)
{
    take_reading(point, true);
}

void mp_forget_resident_set(void)
{
    /* Most children need not copy this page. */
    if (helper.is_running)
        helper.is_running = 0;
}
