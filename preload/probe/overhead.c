#include "probe/overhead.h"

#include "probe/features.h"
#include "profile/ring.h"
#include "runtime/clock.h"
#include "runtime/storage.h"

/* Beside the ring, so that a call with nothing excused has nothing more to write. */
struct excuse_log {
    struct entry {
        struct mp_excused ticks;
        uint32_t turn;
    } entries[MP_RING_SLOTS];
};

static void log_excused(struct mp_thread *thread, struct mp_excused ticks)
{
    struct excuse_log *log = mp_ensure(&thread->excuse_log, sizeof *log, NULL);
    if (!log)
        return;
    uint64_t position = thread->ring_head;
    struct entry *entry = &log->entries[position % MP_RING_SLOTS];
    if (entry->turn != mp_ring_turn(position))
        *entry = (struct entry){.turn = mp_ring_turn(position)};
    entry->ticks.before += ticks.before;
    entry->ticks.inside += ticks.inside;
}

void mp_log_excused_inside(struct mp_thread *thread, uint64_t ticks)
{
    log_excused(thread, (struct mp_excused){.inside = ticks});
}

struct mp_excused mp_excused_at(const struct mp_thread *thread, uint64_t position)
{
    const struct excuse_log *log = mp_at(thread->excuse_log);
    const struct entry *entry = &log->entries[position % MP_RING_SLOTS];
    return thread->excuse_log && entry->turn == mp_ring_turn(position) ? entry->ticks
                                                                       : (struct mp_excused){0};
}

static void add_to_frame(struct mp_frame *frame, uint64_t ticks)
{
    if (!frame->depth)
        return;
    frame->excused = ticks + (frame->flags & MP_FRAME_EXCUSED ? frame->excused : 0);
    mp_compiler_barrier();
    frame->flags |= MP_FRAME_EXCUSED;
}

void mp_add_excuse(struct mp_thread *thread, struct mp_frame *frame, uint64_t ticks)
{
    add_to_frame(frame, ticks);
    if (frame->depth)
        log_excused(thread, (struct mp_excused){.before = ticks});
}

uint64_t mp_excuse(struct mp_thread *thread, uint64_t began)
{
    struct mp_frame *frame = mp_at(thread->top);
    /* A call whose clock has yet to start needs no excuse. */
    if (frame->depth && !frame->start)
        frame = mp_at(frame->up);
    /* A pause is taken off as a whole. */
    if (frame->flags & MP_FRAME_CROSSED && mp_load(&mp_state->paused))
        return mp_now();
    /* Made before the clock is read, so that making it is excused too. */
    if (frame->depth && !thread->excuse_log)
        log_excused(thread, (struct mp_excused){0});
    began = MP_MAX(began, thread->resumed);
    uint64_t now = mp_now();
    if (now <= began)
        return now;
    thread->resumed = now;
    thread->excused += now - began;
    mp_add_excuse(thread, frame, now - began);
    MP_EACH_FEATURE (feature, discount)
        feature->discount(thread, now - began, now);
    return now;
}

uint64_t mp_settle_excuses(struct mp_frame *frame)
{
    if (!(frame->flags & MP_FRAME_EXCUSED))
        return 0;
    add_to_frame(mp_at(frame->up), frame->excused);
    return frame->excused;
}
