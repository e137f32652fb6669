/* A thread's part of a section: its rows, its ring, and what it is in the middle of. */
#include "profile/section.h"

#include "base/text.h"
#include "profile/parts.h"
#include "profile/ring.h"

/*
 * What is uncovered is known for a function as a whole, so its rows give that back in proportion.
 */
uint64_t mp_covered_part(const struct mp_view *view, const struct mp_cell *cell, uint64_t amount)
{
    const struct mp_cell *recursion_cell = MP_VIEW(view, struct mp_cell, cell->recursion_cell);
    struct mp_recursion recursion =
        recursion_cell ? recursion_cell->recursion : (struct mp_recursion){0};
    uint64_t uncovered = recursion.uncovered - recursion.uncovered_before;
    if (uncovered >= recursion.ticks)
        return 0;
    return (unsigned __int128)amount * (recursion.ticks - uncovered) / recursion.ticks;
}

/* The part of a sum over all a cell's calls that belongs to the timed ones. */
static uint64_t of_timed(uint64_t sum, uint64_t timed, uint64_t skipped)
{
    return (int64_t)sum < 0 ? 0
                            : (unsigned __int128)sum * timed / ((unsigned __int128)timed + skipped);
}

/* For a cell whose histogram the writer has copied. */
static void write_times(struct mp_writer *writer, const struct mp_cell *cell, struct mp_cost cost)
{
    const struct mp_view *view = &writer->view;
    uint64_t timed = writer->histogram.count, sum = writer->histogram.sum;
    uint64_t inner = of_timed(cell->inner, timed, cell->gap.skipped);
    /* Some that have been priced may never have returned. */
    uint64_t probes = cell->probes + (timed - cell->priced) * cost.inside;
    probes = (int64_t)probes < 0 ? 0 : probes;
    uint64_t inner_probes = of_timed(cell->inner_probes, timed, cell->gap.skipped);
    /* An estimate of `inner` can be too high for one row. Clipping it would bias their sum. */
    uint64_t excess = inner - MP_MIN(inner, sum);
    mp_put_number(writer, "self", sum - MP_MIN(inner, sum));
    mp_put_number(writer, "recursive", MP_MIN(mp_covered_part(view, cell, cell->recursive), sum));
    mp_put_number(writer, "untimed_inner", cell->untimed_inner);
    mp_put_number(writer, "probe_total", mp_ticks_of_parts(probes));
    mp_put_number(writer, "probe_self",
                  mp_ticks_of_parts(probes - MP_MIN(inner_probes, probes)) + excess);
    mp_put_number(writer, "probe_recursive",
                  mp_ticks_of_parts(mp_covered_part(view, cell, cell->recursive_probes)));
    mp_put_number(writer, "probe_hold", mp_ticks_of_parts(cell->hold_probes));
    mp_put_line(writer, "time");
    mp_write_histogram_copy(writer);
}

/* A thread may end holds that another began. */
static bool has_holds(const struct mp_writer *writer, const struct mp_cell *cell)
{
    const struct mp_histogram *holds = MP_VIEW(&writer->view, struct mp_histogram, cell->hold);
    return holds && holds->sum;
}

static void write_cell(struct mp_writer *writer, const struct mp_cell *cell)
{
    uint32_t probe = mp_detail_probe(cell->detail);
    /* Read first, so that calls made during the copy do not look untimed. */
    uint64_t entered = mp_load_acquire(&cell->count);
    uint64_t timed = mp_copy_histogram(writer, &cell->time);
    /* Those calls, and one in flight across `ctl reset`, are timed without having been counted. */
    uint64_t count = MP_MAX(entered, timed);
    const struct mp_function *function = mp_view_function(&writer->view, probe);
    if (!function || (!count && !cell->gap.skipped && !has_holds(writer, cell)))
        return;
    mp_put_line(writer, "calls");
    mp_put(writer, " function=%u", probe);
    mp_put_number(writer, "site", mp_site_id(writer, cell->site));
    if (mp_role_has_size(function->role))
        mp_put_number(writer, "size", cell->detail & MP_DETAIL_VALUE_MASK);
    mp_put_number(writer, "lock", mp_lock_id(writer, cell->lock));
    mp_put_number(writer, "contended", (cell->detail & MP_DETAIL_CONTENDED) != 0);
    mp_write_sample(writer, cell->sample);
    mp_put_number(writer, "count", count);
    mp_put_number(writer, "skipped", cell->gap.skipped);
    mp_put_number(writer, "failed", cell->failed);
    mp_put_number(writer, "forwarded", cell->forwarded > 0);
    if (timed)
        write_times(writer, cell,
                    writer->view.state->costs[mp_cost_kind_of(probe, function->role)]);
    MP_EACH_PART (part, write_cell)
        part->write_cell(writer, cell, timed);
}

static void write_skipped(struct mp_writer *writer, uint32_t probe, uint32_t sample, uint64_t count)
{
    if (!count || !mp_section_defines(writer, probe))
        return;
    mp_put_line(writer, "skipped");
    mp_put(writer, " function=%u count=%lu", probe, count);
    mp_write_sample(writer, sample);
}

/* The cells only divide a thread's own count among the rates, so the sum is exact regardless. */
static void write_skipped_by_rate(struct mp_writer *writer, const struct mp_thread *thread)
{
    uint64_t left[MP_CATALOG_SIZE];
    uint32_t sample[MP_CATALOG_SIZE];
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++) {
        left[probe] = mp_skipped_since_reset(thread, probe);
        sample[probe] = mp_load_acquire(&thread->sampling.paces[probe].rate);
    }
    MP_EACH_LINKED (&writer->view, struct mp_cell, cell, thread->cells) {
        uint32_t probe = mp_detail_probe(cell->detail);
        if (cell->key != MP_KEY_OF_SKIPPED || cell->epoch != writer->view.state->epoch ||
            !mp_has_wrapper(probe) || cell->sample == sample[probe])
            continue;
        uint64_t count = mp_load(&cell->gap.skipped);
        count = MP_MIN(count, left[probe]);
        write_skipped(writer, probe, cell->sample, count);
        left[probe] -= count;
    }
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++)
        write_skipped(writer, probe, sample[probe], left[probe]);
}

void mp_write_call(struct mp_writer *writer, const char *keyword, bool first,
                   const struct mp_trace_call *call)
{
    mp_put_wrap(writer, keyword, first);
    mp_put(writer, " %u:%u:%lu:%lu:", call->function, call->site, call->start, call->duration);
    /* Sizes read best in decimal, addresses in hexadecimal. */
    mp_put(writer, call->argument >> 32 ? "0x%lx" : "%lu", call->argument);
}

bool mp_write_record(struct mp_writer *writer, const char *keyword, bool first,
                     const struct mp_record *record)
{
    const struct mp_cell *cell = MP_VIEW(&writer->view, struct mp_cell, record->cell);
    if (!cell || !mp_section_defines(writer, mp_detail_probe(cell->detail)))
        return false;
    mp_write_call(writer, keyword, first,
                  &(struct mp_trace_call){.function = mp_detail_probe(cell->detail),
                                          .site = mp_site_id(writer, cell->site),
                                          .start = mp_since_start(writer, record->start),
                                          .duration = record->duration,
                                          .argument = record->argument});
    return true;
}

static void write_ring(struct mp_writer *writer, const struct mp_thread *thread)
{
    bool first = true;
    uint64_t from = mp_write_backlog(writer, thread, &first);
    uint64_t head = mp_load_acquire(&thread->ring_head);
    uint64_t count = MP_MIN(head - MP_MAX(from, thread->ring_base), (uint64_t)MP_RING_SLOTS);
    for (uint64_t at = head - count; at != head; at++) {
        struct mp_record record;
        if (mp_ring_read(thread, at, &record) && record.start >= writer->view.state->reset_tick &&
            mp_write_record(writer, "recent", first, &record))
            first = false;
    }
}

/* A call that was passed over has one once it is a stall: then that is right to within a tick. */
static uint64_t start_of(const struct mp_writer *writer, const struct mp_thread *thread,
                         const struct mp_frame *frame)
{
    uint32_t flags = mp_load(&frame->flags);
    if (!(flags & MP_FRAME_UNCLOCKED))
        return mp_load(&frame->start);
    uint64_t since = mp_load(flags & MP_FRAME_BARE ? &thread->read_at : &frame->since);
    uint64_t began = mp_since_start(writer, since);
    return began < writer->elapsed && writer->elapsed - began >= mp_stall_ticks(writer->view.state)
               ? since
               : 0;
}

static void write_open_calls(struct mp_writer *writer, const struct mp_thread *thread)
{
    struct mp_view *view = &writer->view;
    const struct mp_frame *frame = &thread->root;
    while ((frame = mp_view_open_inside(view, frame))) {
        const struct mp_cell *cell = MP_VIEW(view, struct mp_cell, frame->cell);
        uint64_t start = start_of(writer, thread, frame);
        bool filled_in = start || frame->flags & MP_FRAME_SKIPPED;
        if (!cell || !filled_in || !mp_section_defines(writer, mp_detail_probe(cell->detail)))
            continue;
        mp_put_line(writer, "open");
        mp_put(writer, " function=%u argument=0x%lx", mp_detail_probe(cell->detail),
               frame->argument);
        mp_write_sample(writer, cell->sample);
        mp_put_number(writer, "site", mp_site_id(writer, cell->site));
        mp_put_number(writer, "start", MP_MIN(mp_since_start(writer, start), writer->elapsed));
        mp_put_number(writer, "lock", mp_lock_id(writer, cell->lock));
        mp_put_number(writer, "contended", (cell->detail & MP_DETAIL_CONTENDED) != 0);
    }
}

static void write_thread_line(struct mp_writer *writer, uint32_t tid, const char *name)
{
    mp_put_line(writer, "thread");
    mp_put(writer, " tid=%u", tid);
    mp_put_text(writer, "name", name);
}

void mp_write_thread(struct mp_writer *writer, const struct mp_thread *thread)
{
    char name[MP_THREAD_NAME_SIZE];
    mp_format(name, sizeof name, "%.*s", (int)sizeof name, thread->name);
    write_thread_line(writer, thread->tid, name);
    mp_put_number(writer, "earlier", thread->earlier);
    mp_put_number(writer, "probes", mp_measuring_ticks(thread));
    write_skipped_by_rate(writer, thread);
    MP_EACH_LINKED (&writer->view, struct mp_cell, cell, thread->cells)
        if (mp_section_has(writer, cell))
            write_cell(writer, cell);
    write_ring(writer, thread);
    /* In this order, an old call that is still open proves that the locks were read at rest. */
    MP_EACH_PART (part, write_thread)
        part->write_thread(writer, thread);
    write_open_calls(writer, thread);
}

void mp_write_calls_without_cell(struct mp_writer *writer)
{
    bool first = true;
    const struct mp_function *function;
    for (uint32_t probe = 0; (function = mp_view_function(&writer->view, probe)); probe++) {
        if (function->calls_without_cell && first) {
            write_thread_line(writer, 0, "(no room)");
            first = false;
        }
        if (!first)
            write_skipped(writer, probe, mp_sample_of(writer->view.state, function),
                          function->calls_without_cell);
    }
}
