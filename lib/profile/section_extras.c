/* The parts of a section that MONITORPROF_TRACE and MONITORPROF_EVENTS add. */
#include "profile/section.h"

#include "base/text.h"
#include "profile/events.h"

#include <errno.h>

void mp_write_trace(struct mp_writer *writer)
{
    const struct mp_state *state = writer->view.state;
    if (!state->trace_path)
        return;
    mp_put_line(writer, "trace");
    mp_put_text(writer, "path", mp_view_text(&writer->view, state->trace_path));
    mp_put(writer, " dropped=%lu", state->trace_dropped);
}

void mp_write_trace_note(struct mp_writer *writer)
{
    const struct mp_state *state = writer->view.state;
    if (!state->trace_dropped)
        return;
    const char *why = state->trace_error == -ESTALE ? "it was replaced by another run's"
                      : state->trace_error          ? mp_error_text(state->trace_error)
                                                    : "a signal handler cut in";
    char text[160];
    mp_format(text, sizeof text, "%lu calls could not be written to the trace: %s",
              state->trace_dropped, why);
    mp_put_line(writer, "note");
    mp_put(writer, " kind=limit");
    mp_put_text(writer, "text", text);
}

uint64_t mp_write_backlog(struct mp_writer *writer, const struct mp_thread *thread, bool *first)
{
    const struct mp_backlog *backlog = MP_VIEW(&writer->view, struct mp_backlog, thread->backlog);
    if (!backlog)
        return 0;
    uint32_t flushes = mp_load_acquire(&backlog->flushes);
    uint64_t progress = mp_load_acquire(&backlog->progress);
    size_t size = MP_MIN(mp_backlog_size(progress), sizeof writer->backlog);
    mp_copy(writer->backlog, backlog->calls, size);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    /* After a flush these calls are in the trace, and the copy may be torn. */
    if (!size || mp_load(&backlog->flushes) != flushes)
        return 0;
    struct mp_trace_history history;
    struct mp_trace_call call;
    mp_zero(&history, sizeof history);
    const uint8_t *at = writer->backlog, *end = at + size;
    while ((at = mp_trace_decode(at, end, &history, &call))) {
        if (call.function >= MP_MAX_FUNCTIONS || !mp_section_defines(writer, call.function) ||
            call.start < mp_since_start(writer, writer->view.state->reset_tick))
            continue;
        call.site = call.site <= writer->last_site ? call.site : 0;
        mp_write_call(writer, "recent", *first, &call);
        *first = false;
    }
    return mp_backlog_drained(progress);
}

static const struct mp_listed_event *counters_of(const struct mp_writer *writer, uint32_t *count)
{
    const struct mp_state *state = writer->view.state;
    *count = MP_MIN(mp_load_acquire(&state->counter_count), (uint32_t)MP_MAX_EVENTS);
    return mp_view_at(&writer->view, state->counters, *count * sizeof(struct mp_listed_event));
}

void mp_write_counters(struct mp_writer *writer)
{
    uint32_t count;
    const struct mp_listed_event *counters = counters_of(writer, &count);
    for (uint32_t id = 0; counters && id < count; id++) {
        mp_put_line(writer, "counter");
        mp_put(writer, " id=%u", id);
        mp_put_text(writer, "name", mp_view_text(&writer->view, counters[id].name));
        if (counters[id].reason)
            mp_put_text(writer, "reason", mp_view_text(&writer->view, counters[id].reason));
        else
            mp_put(writer, " read=%s probe=%lu stub_probe=%lu",
                   counters[id].user_read ? "user" : "syscall", counters[id].probe,
                   counters[id].stub_probe);
    }
}

void mp_write_events(struct mp_writer *writer, const struct mp_cell *cell)
{
    uint32_t count;
    const struct mp_listed_event *counters = counters_of(writer, &count);
    const struct mp_cell_event *events =
        mp_view_at(&writer->view, mp_load_acquire(&cell->events), count * sizeof *events);
    for (uint32_t id = 0; counters && events && id < count; id++) {
        if (counters[id].reason)
            continue;
        mp_put_line(writer, "event");
        mp_put(writer, " id=%u", id);
        mp_put_number(writer, "missed", events[id].missed);
        if (events[id].values.min <= events[id].values.max)
            mp_write_histogram(writer, &events[id].values);
    }
}
