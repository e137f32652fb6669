#include "probe/timeline.h"

#include "probe/histogram.h"
#include "runtime/clock.h"
#include "runtime/registry.h"
#include "runtime/storage.h"

static struct mp_timeline *timeline_of(const struct mp_cell *cell)
{
    struct mp_function *function = mp_function_of(mp_detail_probe(cell->detail));
    mp_ref *link = &function->timelines[(cell->detail & MP_DETAIL_CONTENDED) != 0];
    struct mp_timeline *timeline;
    for (; (timeline = mp_ensure(link, sizeof *timeline, NULL)); link = &timeline->next) {
        uint32_t sample = mp_load(&timeline->sample);
        if ((!sample && mp_compare_exchange(&timeline->sample, &sample, cell->sample)) ||
            sample == cell->sample)
            break;
    }
    return timeline;
}

static struct mp_interval *interval_of(const struct mp_cell *cell)
{
    /* Nobody sees these, and they would use up the program's intervals. */
    if (mp_detail_probe(cell->detail) == MP_PROBE_CALIBRATION)
        return NULL;
    struct mp_timeline *timeline = timeline_of(cell);
    mp_ref *page = timeline ? mp_ensure(&timeline->pages[cell->interval / MP_INTERVALS_PER_PAGE],
                                        sizeof *page * MP_INTERVALS_PER_PAGE, NULL)
                            : NULL;
    if (!page)
        return NULL;
    mp_ref *place = &page[cell->interval % MP_INTERVALS_PER_PAGE];
    if (!mp_load(place)) {
        if (mp_load(&mp_state->timeline_size) >= MP_MOST_INTERVALS) {
            mp_pass_limit(MP_LIMIT_INTERVALS);
            return NULL;
        }
        mp_fetch_add(&mp_state->timeline_size, 1);
    }
    return mp_ensure(place, sizeof(struct mp_interval), NULL);
}

static void add_count(struct mp_interval *interval, uint32_t coarse, uint32_t count)
{
    uint64_t *counts = interval ? mp_ensure(&interval->octaves[coarse / MP_COARSE_PER_OCTAVE],
                                            sizeof *counts * MP_COARSE_PER_OCTAVE, NULL)
                                : NULL;
    if (counts)
        mp_fetch_add(&counts[coarse % MP_COARSE_PER_OCTAVE], count);
}

static void price_calls(struct mp_cell *cell)
{
    uint32_t probe = mp_detail_probe(cell->detail);
    uint64_t count = cell->count, calls = count - mp_exchange(&cell->priced, count);
    mp_local_add(&cell->probes,
                 calls * mp_state->costs[mp_cost_kind_of(probe, mp_role_of(probe))].inside);
}

static void hand_over(struct mp_cell *cell)
{
    price_calls(cell);
    struct mp_interval *interval = interval_of(cell);
    uint64_t sum = cell->time.sum;
    uint64_t ticks = sum - mp_exchange(&cell->flushed_sum, sum);
    uint64_t max = mp_exchange(&cell->recent_max, 0);
    if (interval) {
        mp_fetch_add(&interval->sum, ticks);
        mp_raise_to(&interval->max, max);
    }
    for (uint32_t index = 0; index < MP_OCTAVES; index++) {
        struct mp_octave *octave = mp_at(cell->time.octaves[index]);
        for (uint32_t part = 0; cell->time.octaves[index] && part < MP_COARSE_PER_OCTAVE; part++)
            if (octave->recent[part])
                add_count(interval, index * MP_COARSE_PER_OCTAVE + part,
                          mp_exchange(&octave->recent[part], 0));
    }
    struct mp_dense *dense = mp_at(cell->time.dense);
    for (uint32_t coarse = 0; cell->time.dense && coarse < MP_COUNT(dense->flushed); coarse++) {
        uint32_t flushed = mp_load_acquire(&dense->flushed[coarse]);
        uint32_t total = mp_dense_total(dense, coarse);
        if (total != flushed && mp_compare_exchange(&dense->flushed[coarse], &flushed, total))
            add_count(interval, coarse, total - flushed);
    }
}

void mp_timeline_advance(struct mp_cell *cell, uint64_t now)
{
    unsigned shift = mp_state->interval_shift;
    uint64_t start = mp_state->start_tick, age = now > start ? now - start : 0;
    uint32_t index = MP_MIN(mp_log_linear_index(age >> shift, MP_INTERVAL_BITS),
                            MP_INTERVAL_PAGES * MP_INTERVALS_PER_PAGE - 2U);
    if (cell->interval_end)
        hand_over(cell);
    if (index != cell->interval)
        mp_clock_refine_rate(now);
    cell->interval = index;
    /* At least once a minute or so, before a recent count can wrap. */
    uint64_t end = start + (mp_log_linear_lowest(index + 1, MP_INTERVAL_BITS) << shift);
    cell->interval_end = MP_MIN(end, now + (UINT64_C(1024) << shift));
}
