#include "features/locks/holds.h"

#include "features/locks/lock_table.h"
#include "features/locks/older_holds.h"
#include "probe/crossing.h"
#include "probe/sampling.h"
#include "probe/stacks.h"

/* An acquisition that takes longer has not simply found the lock free. */
enum { SURELY_WAITED_NS = 1000 };

struct mp_frame *mp_enter_contended(uint64_t detail, uintptr_t caller, uintptr_t slot,
                                    uint64_t address, unsigned options)
{
    struct mp_frame *frame = mp_enter_general(detail | MP_DETAIL_CONTENDED, caller, slot, address,
                                              options | MP_ENTER_ALWAYS_TIMED);
    if (frame)
        mp_start_waiting(frame, caller);
    return frame;
}

static bool count_as_contended(struct mp_frame *frame, uintptr_t caller)
{
    struct mp_cell *before = mp_at(frame->cell);
    const struct mp_site *site = before->site ? mp_at(before->site) : NULL;
    uintptr_t frames[MP_MAX_DEPTH] = {0};
    for (uint32_t i = 0; site && i < site->depth; i++)
        frames[i] = site->frames[i].address;
    struct mp_origin origin = {site ? before->key : caller,
                               site ? frames[0] : mp_program_caller(caller), site ? frames : NULL,
                               site ? site->depth : 0};
    struct mp_cell *after = mp_find_cell(
        mp_self.thread, &origin,
        mp_detail(mp_detail_probe(before->detail), frame->argument) | MP_DETAIL_CONTENDED);
    after = after ? mp_cell_for_unsampled(mp_self.thread, after) : NULL;
    if (!after || !before->count)
        return false;
    mp_local_add(&after->count, 1);
    mp_local_add(&before->count, -1);
    frame->cell = mp_ref_of(after);
    /* The inline path has the old cell in a register. */
    frame->flags |= MP_FRAME_GENERAL;
    frame->weight = MP_MIN(frame->weight, 1U);
    return true;
}

void mp_found_taken(struct mp_frame *frame, uintptr_t caller)
{
    if (frame && !(frame->flags & MP_FRAME_SKIPPED) && count_as_contended(frame, caller))
        mp_start_waiting(frame, caller);
}

void mp_blame_before_release(const struct mp_held *held, struct mp_frame *frame)
{
    mp_blame_holder(held);
    if (frame && frame->start)
        frame->start = mp_now();
}

mp_ref mp_leave_acquisition(struct mp_frame *frame, uintptr_t slot, uintptr_t caller, uint64_t end,
                            const uint64_t *result, bool acquired, bool waited)
{
    if (!mp_own_open_frame(frame, slot))
        return 0;
    if (mp_unlikely(frame->flags & MP_FRAME_CROSSED))
        mp_carry_over_reset(mp_self.thread, frame);
    bool timed = !(frame->flags & MP_FRAME_SKIPPED);
    bool contended = ((const struct mp_cell *)mp_at(frame->cell))->detail & MP_DETAIL_CONTENDED;
    if (frame->flags & MP_FRAME_WAITING)
        mp_stop_waiting(frame, end, acquired);
    else if (waited && timed && !contended &&
             end > frame->start + mp_ticks_of_ns(SURELY_WAITED_NS) &&
             count_as_contended(frame, caller))
        mp_blame_unknown(mp_lock_wanted(frame),
                         end - frame->start - mp_unrecorded_part(frame, end));
    mp_ref cell = frame->cell;
    if (timed && !acquired)
        mp_local_add(&((struct mp_cell *)mp_at(cell))->failed, 1);
    mp_close_general(frame, end, result);
    return timed ? cell : 0;
}

void mp_make_room_for_hold(struct mp_thread *thread)
{
    mp_store_older_hold(thread, thread->locks.held[0]);
    for (size_t i = 1; i < MP_HELD_SLOTS; i++)
        thread->locks.held[i - 1] = thread->locks.held[i];
}

struct mp_held *mp_search_holds(struct mp_thread *thread, uintptr_t address)
{
    uint32_t count = MP_MIN(thread->locks.held_count, (uint32_t)MP_HELD_SLOTS);
    for (uint32_t i = count; i-- > 0;) {
        if (thread->locks.held[i].address != address)
            continue;
        struct mp_held found = thread->locks.held[i];
        for (; i + 1 < count; i++)
            thread->locks.held[i] = thread->locks.held[i + 1];
        thread->locks.held[i] = found;
        return &thread->locks.held[i];
    }
    struct mp_held older;
    if (!mp_take_older_hold(thread, address, &older))
        return NULL;
    mp_begin_hold(older);
    return &thread->locks.held[(thread->locks.held_count - 1) % MP_HELD_SLOTS];
}

void mp_time_hold_general(struct mp_cell *cell, uint64_t ticks)
{
    struct mp_histogram *hold = mp_histogram_at(mp_self.thread, &cell->hold);
    if (hold)
        mp_histogram_add(mp_self.thread, hold, ticks);
}

void mp_suspend_hold(uintptr_t mutex)
{
    struct mp_held *held = mp_about_to_release(mutex & MP_DETAIL_VALUE_MASK);
    if (!held)
        return;
    mp_time_hold(mp_ended_hold(*held), mp_now());
    held->flags |= MP_HELD_SUSPENDED;
}

static void resume(struct mp_held *held)
{
    held->since = held->since ? mp_now() : 0;
    held->probes = mp_self.thread->books.probes;
    held->flags &= ~MP_HELD_SUSPENDED;
}

void mp_resume_hold(uintptr_t mutex)
{
    struct mp_held *held = mp_thread_is_registered()
                               ? mp_search_holds(mp_self.thread, mutex & MP_DETAIL_VALUE_MASK)
                               : NULL;
    if (held)
        resume(held);
}

void mp_resume_latest_hold(void)
{
    struct mp_thread *thread = mp_self.thread;
    uint32_t latest = mp_thread_is_registered() ? thread->locks.held_count - 1 : UINT32_MAX;
    if (latest < MP_HELD_SLOTS && thread->locks.held[latest].flags & MP_HELD_SUSPENDED)
        resume(&thread->locks.held[latest]);
}

void mp_end_hold_unclocked(uintptr_t address)
{
    const struct mp_held *held = mp_find_hold(address);
    if (!held)
        return;
    uint64_t end = held->since ? mp_now() : 0;
    struct mp_held ended = mp_ended_hold(*held);
    mp_end_hold(held);
    mp_time_hold(ended, end);
    /* As late as can be, so as to miss no waiter. */
    if (mp_load(mp_waiters_for(address)))
        mp_blame_holder(&ended);
}

void mp_time_hold(struct mp_held held, uint64_t end)
{
    if (!held.since || held.flags & (MP_HELD_AGAIN | MP_HELD_SUSPENDED) || end < held.since ||
        !mp_thread_is_registered())
        return;
    mp_add_hold_probes(mp_at(held.cell), held.probes);
    mp_add_hold(mp_at(held.cell), end - held.since);
}

void mp_leave_acquiring(struct mp_frame *frame, struct mp_call call, uint64_t end, uint64_t result,
                        bool acquired, bool waited, uint32_t flags)
{
    mp_ref cell;
    if (acquired && !waited && mp_frame_is_plain(frame, call.slot)) {
        cell = frame->cell;
        end = mp_close_timed(mp_self.thread, frame, end, 0, mp_state->costs[MP_COST_LOCK], false);
    } else {
        cell = mp_leave_acquisition(frame, call.slot, call.caller, end, &result, acquired, waited);
        end = cell ? mp_resumed_after_general(end) : end;
    }
    if (acquired)
        mp_begin_hold_at(call.argument & MP_DETAIL_VALUE_MASK, call.caller, cell ? end : 0, cell,
                         flags);
}
