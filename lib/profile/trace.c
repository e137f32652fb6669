/* What a section says of the trace, and the calls that have yet to reach it. */
#include "profile/section.h"

#include "base/text.h"
#include "profile/parts.h"

#include <errno.h>

static void write_heading(struct mp_writer *writer)
{
    const struct mp_state *state = writer->view.state;
    if (!state->trace.path)
        return;
    mp_put_line(writer, "trace");
    mp_put_text(writer, "path", mp_view_text(&writer->view, state->trace.path));
    mp_put(writer, " dropped=%lu", state->trace.dropped);
}

static void write_limits(struct mp_writer *writer)
{
    const struct mp_state *state = writer->view.state;
    if (!state->trace.dropped)
        return;
    const char *why = state->trace.error == -ESTALE ? "it was replaced by another run's"
                      : state->trace.error          ? mp_error_text(state->trace.error)
                                                    : "a signal handler cut in";
    char text[160];
    mp_format(text, sizeof text, "%lu call%s could not be written to the trace: %s",
              state->trace.dropped, state->trace.dropped == 1 ? "" : "s", why);
    mp_put_line(writer, "note");
    mp_put(writer, " kind=limit");
    mp_put_text(writer, "text", text);
}

uint64_t mp_write_backlog(struct mp_writer *writer, const struct mp_thread *thread, bool *first)
{
    const struct mp_backlog *backlog =
        MP_VIEW(&writer->view, struct mp_backlog, thread->trace.backlog);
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

const struct mp_part mp_trace_part = {.write_heading = write_heading, .write_limits = write_limits};
