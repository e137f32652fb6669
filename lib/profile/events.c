/* The `counter` and `event` records of a section. */
#include "profile/parts.h"
#include "profile/section.h"

static const struct mp_listed_event *counters_of(const struct mp_writer *writer, uint32_t *count)
{
    const struct mp_state *state = writer->view.state;
    *count = MP_MIN(mp_load_acquire(&state->events.count), (uint32_t)MP_MAX_EVENTS);
    return mp_view_at(&writer->view, state->events.listed, *count * sizeof(struct mp_listed_event));
}

static void write_counters(struct mp_writer *writer)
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

static void write_events(struct mp_writer *writer, const struct mp_cell *cell, bool has_times)
{
    uint32_t count;
    const struct mp_listed_event *counters = counters_of(writer, &count);
    const struct mp_cell_event *events =
        mp_view_at(&writer->view, mp_load_acquire(&cell->events), count * sizeof *events);
    for (uint32_t id = 0; has_times && counters && events && id < count; id++) {
        if (counters[id].reason)
            continue;
        mp_put_line(writer, "event");
        mp_put(writer, " id=%u", id);
        mp_put_number(writer, "missed", events[id].missed);
        if (events[id].values.min > events[id].values.max)
            continue;
        mp_copy_histogram(writer, &events[id].values);
        mp_write_histogram_copy(writer);
    }
}

const struct mp_part mp_events_part = {
    .write_heading = write_counters,
    .write_cell = write_events,
};
