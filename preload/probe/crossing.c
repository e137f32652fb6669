#include "probe/crossing.h"

#include "arch_local.h"
#include "probe/cells.h"
#include "probe/overhead.h"
#include "profile/recorded.h"

static bool began_before_reset(const struct mp_frame *frame)
{
    return frame->start && frame->start < mp_load(&mp_state->reset_tick);
}

void mp_carry_over_reset(struct mp_thread *thread, struct mp_frame *frame)
{
    if (frame->flags & MP_FRAME_CARRIED || !began_before_reset(frame))
        return;
    frame->flags |= MP_FRAME_CARRIED;
    /* What happened inside it earlier is forgotten too. */
    struct mp_books then = thread->books_at_reset, now = thread->books;
    frame->books =
        (struct mp_books){MP_MIN(then.accounted, now.accounted), MP_MIN(then.probes, now.probes),
                          MP_MIN(then.accounted_probes, now.accounted_probes)};
    frame->overhead =
        MP_MIN(frame->overhead, mp_excess(thread->overhead, mp_load(&thread->overhead_at_reset)));
    struct mp_cell *cell = mp_at(frame->cell);
    uint32_t epoch = mp_load(&mp_state->epoch);
    /* Its key stays cleared, since that may have a new meaning by now. */
    if (cell->epoch != epoch) {
        mp_clear_cell(cell);
        mp_store_release(&cell->epoch, epoch);
    }
    mp_local_add(frame->flags & MP_FRAME_SKIPPED ? &cell->gap.skipped : &cell->count, 1);
}

uint64_t mp_unrecorded_part(const struct mp_frame *frame, uint64_t end)
{
    if (!(frame->flags & MP_FRAME_CROSSED) || !frame->start)
        return 0;
    uint64_t whole = mp_excess(end, frame->start);
    if (began_before_reset(frame))
        return mp_excess(whole, mp_recorded_since_reset(mp_state, end));
    return MP_MIN(whole, mp_excess(mp_paused_at(mp_state, end), frame->paused_before));
}
