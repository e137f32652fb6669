#include "features/events/feature.h"

#include "features/events/counters.h"
#include "probe/histogram.h"
#include "runtime/storage.h"

static void start(void)
{
    mp_events_start_image();
    if (mp_events.count)
        mp_meter = mp_event_meter();
}

static bool merge_cell(struct mp_thread *owner, struct mp_cell *sum, const struct mp_cell *cell)
{
    if (!cell->events)
        return true;
    bool fresh = !sum->events;
    const struct mp_cell_event *events = mp_at(cell->events);
    struct mp_cell_event *sums = mp_ensure(&sum->events, mp_events.count * sizeof *sums, NULL);
    for (uint32_t i = 0; sums && i < mp_events.count; i++) {
        if (fresh)
            mp_histogram_clear(&sums[i].values);
        sums[i].missed += events[i].missed;
        if (!mp_histogram_merge(owner, &sums[i].values, &events[i].values))
            return false;
    }
    return sums;
}

const struct mp_feature mp_events_feature = {
    .start = start,
    .thread_exit = mp_retire_counters,
    .thread_reuse = mp_close_counters,
    .thread_release = mp_close_counters,
    .clear_cell = mp_clear_cell_events,
    .merge_cell = merge_cell,
};
