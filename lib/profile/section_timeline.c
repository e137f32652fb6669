/* The `interval` records of a section. All are widened to the width of the latest. */
#include "profile/section.h"

/* The calls that share intervals. */
struct series {
    uint32_t probe, contended, sample;
};

struct sum {
    struct series of;
    uint64_t start, width, ticks, max;
};

static uint64_t interval_start(const struct mp_writer *writer, uint32_t index)
{
    index %= MP_INTERVAL_PAGES * MP_INTERVALS_PER_PAGE;
    return mp_log_linear_lowest(index, MP_INTERVAL_BITS) << writer->view.state->interval_shift % 32;
}

static uint32_t latest_interval(const struct mp_writer *writer)
{
    uint32_t index = mp_log_linear_index(writer->elapsed >> writer->view.state->interval_shift % 32,
                                         MP_INTERVAL_BITS);
    return MP_MIN(index, MP_INTERVAL_PAGES * MP_INTERVALS_PER_PAGE - 2U);
}

/* Writes and clears what has been added to `sum` and the writer's coarse counts. */
static void write_sum(struct mp_writer *writer, struct sum *sum)
{
    bool first = true;
    for (uint32_t coarse = 0; coarse < MP_COARSE_BUCKETS; coarse++) {
        if (!writer->coarse[coarse])
            continue;
        uint64_t lowest = mp_bucket_lowest(coarse * MP_COARSE_WIDTH);
        if (first) {
            mp_put_line(writer, "interval");
            mp_put(writer, " function=%u start=%lu width=%lu", sum->of.probe, sum->start,
                   sum->width);
            mp_put_number(writer, "contended", sum->of.contended);
            mp_write_sample(writer, sum->of.sample);
            mp_put_line(writer, "time");
            mp_put(writer, " sum=%lu min=%lu max=%lu", sum->ticks, lowest,
                   MP_MAX(sum->max, lowest));
        }
        mp_put_wrap(writer, "buckets", first);
        mp_put(writer, " %lu:%lu", lowest, writer->coarse[coarse]);
        writer->coarse[coarse] = 0;
        first = false;
    }
    sum->ticks = sum->max = 0;
}

/* Makes `sum` that of the given series and interval, writing it out if it was another's. */
static void turn_to(struct mp_writer *writer, struct sum *sum, struct series of, uint32_t index)
{
    uint64_t start = interval_start(writer, index) / sum->width * sum->width;
    if (of.probe != sum->of.probe || of.contended != sum->of.contended ||
        of.sample != sum->of.sample || start != sum->start)
        write_sum(writer, sum);
    sum->of = of;
    sum->start = start;
}

static void add_timeline(struct mp_writer *writer, struct sum *sum, struct series of,
                         const struct mp_timeline *timeline)
{
    struct mp_view *view = &writer->view;
    /* This much work for a single step would let a damaged list hold the reader up. */
    view->steps -= MP_MIN(view->steps, (uint64_t)sizeof *timeline);
    for (uint32_t index = 0; index <= latest_interval(writer); index++) {
        const struct mp_interval *interval = mp_view_interval(view, timeline, index);
        if (!interval)
            continue;
        turn_to(writer, sum, of, index);
        sum->ticks += interval->sum;
        sum->max = MP_MAX(sum->max, interval->max);
        for (size_t octave = 0; octave < MP_OCTAVES; octave++) {
            const uint64_t *counts =
                mp_view_at(view, interval->octaves[octave], sizeof *counts * MP_COARSE_PER_OCTAVE);
            for (size_t i = 0; counts && i < MP_COARSE_PER_OCTAVE; i++)
                writer->coarse[octave * MP_COARSE_PER_OCTAVE + i] += counts[i];
        }
    }
}

/* A cell hands its latest interval to the timeline only at its next call. */
static void add_recent(struct mp_writer *writer, struct sum *sum, const struct mp_cell *cell)
{
    struct series of = {mp_detail_probe(cell->detail), (cell->detail & MP_DETAIL_CONTENDED) != 0,
                        cell->sample};
    turn_to(writer, sum, of, MP_MIN(cell->interval, latest_interval(writer)));
    uint64_t flushed = mp_load_acquire(&cell->flushed_sum);
    sum->ticks += cell->time.sum - flushed;
    sum->max = MP_MAX(sum->max, cell->recent_max);
    const struct mp_dense *dense = MP_VIEW(&writer->view, struct mp_dense, cell->time.dense);
    for (uint32_t coarse = 0; dense && coarse < MP_COUNT(dense->flushed); coarse++) {
        uint32_t handed_over = mp_load_acquire(&dense->flushed[coarse]);
        writer->coarse[coarse] += mp_dense_total(dense, coarse) - handed_over;
    }
    for (size_t index = 0; index < MP_OCTAVES; index++) {
        const struct mp_octave *octave =
            MP_VIEW(&writer->view, struct mp_octave, cell->time.octaves[index]);
        for (size_t i = 0; octave && i < MP_COARSE_PER_OCTAVE; i++)
            writer->coarse[index * MP_COARSE_PER_OCTAVE + i] += octave->recent[i];
    }
}

void mp_write_timelines(struct mp_writer *writer)
{
    struct mp_view *view = &writer->view;
    uint32_t latest = latest_interval(writer);
    uint64_t width = interval_start(writer, latest + 1) - interval_start(writer, latest);
    struct sum sum = {.width = MP_MAX(width, 1)};
    const struct mp_function *function;
    for (uint32_t probe = 0; (function = mp_view_function(view, probe)); probe++) {
        if (!mp_section_defines(writer, probe))
            continue;
        for (uint32_t contended = 0; contended < MP_COUNT(function->timelines); contended++)
            MP_EACH_LINKED (view, struct mp_timeline, timeline, function->timelines[contended])
                add_timeline(writer, &sum, (struct series){probe, contended, timeline->sample},
                             timeline);
    }
    MP_EACH_LINKED (view, struct mp_thread, thread, view->state->threads)
        MP_EACH_LINKED (view, struct mp_cell, cell, thread->cells)
            if (mp_section_has(writer, cell) && cell->interval_end)
                add_recent(writer, &sum, cell);
    write_sum(writer, &sum);
}
