#include "probe/overhead.h"

#include "probe/features.h"
#include "profile/ring.h"
#include "runtime/clock.h"
#include "runtime/storage.h"

/* Beside the ring, so that a call with no overhead has nothing more to write. */
struct overhead_log {
    struct entry {
        struct mp_overhead ticks;
        uint32_t turn;
    } entries[MP_RING_SLOTS];
};

static void log_overhead(struct mp_thread *thread, struct mp_overhead ticks)
{
    struct overhead_log *log = mp_ensure(&thread->overhead_log, sizeof *log, NULL);
    if (!log)
        return;
    uint64_t position = thread->ring_head;
    struct entry *entry = &log->entries[position % MP_RING_SLOTS];
    if (entry->turn != mp_ring_turn(position))
        *entry = (struct entry){.turn = mp_ring_turn(position)};
    entry->ticks.before += ticks.before;
    entry->ticks.inside += ticks.inside;
}

void mp_log_overhead_inside(struct mp_thread *thread, uint64_t ticks)
{
    log_overhead(thread, (struct mp_overhead){.inside = ticks});
}

struct mp_overhead mp_overhead_at(const struct mp_thread *thread, uint64_t position)
{
    const struct overhead_log *log = mp_at(thread->overhead_log);
    const struct entry *entry = &log->entries[position % MP_RING_SLOTS];
    return thread->overhead_log && entry->turn == mp_ring_turn(position) ? entry->ticks
                                                                         : (struct mp_overhead){0};
}

static void add_to_frame(struct mp_frame *frame, uint64_t ticks)
{
    if (!frame->depth)
        return;
    frame->overhead = ticks + (frame->flags & MP_FRAME_OVERHEAD ? frame->overhead : 0);
    mp_compiler_barrier();
    frame->flags |= MP_FRAME_OVERHEAD;
}

void mp_add_overhead(struct mp_thread *thread, struct mp_frame *frame, uint64_t ticks)
{
    add_to_frame(frame, ticks);
    if (frame->depth)
        log_overhead(thread, (struct mp_overhead){.before = ticks});
}

uint64_t mp_discount_since(struct mp_thread *thread, uint64_t began)
{
    struct mp_frame *frame = mp_at(thread->top);
    /* A call whose clock has yet to start needs no discount. */
    if (frame->depth && !frame->start && !(frame->flags & MP_FRAME_UNCLOCKED))
        frame = mp_at(frame->up);
    /* A pause is taken off as a whole. */
    if (frame->flags & MP_FRAME_CROSSED && mp_load(&mp_state->paused))
        return mp_now();
    /* Made before the clock is read, so that making it is discounted too. */
    if (frame->depth && !thread->overhead_log)
        log_overhead(thread, (struct mp_overhead){0});
    began = MP_MAX(began, thread->resumed);
    uint64_t now = mp_now();
    if (now <= began)
        return now;
    thread->resumed = now;
    thread->overhead += now - began;
    mp_add_overhead(thread, frame, now - began);
    MP_EACH_FEATURE (feature, discount)
        feature->discount(thread, now - began, now);
    return now;
}

uint64_t mp_settle_overhead(struct mp_frame *frame)
{
    if (!(frame->flags & MP_FRAME_OVERHEAD))
        return 0;
    add_to_frame(mp_at(frame->up), frame->overhead);
    return frame->overhead;
}
