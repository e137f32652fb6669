#include "features/locks/holds.h"

#include "features/locks/conditions.h"
#include "features/locks/glibc_locks.h"
#include "features/locks/lock_table.h"
#include "features/locks/older_holds.h"
#include "probe/crossing.h"
#include "probe/sampling.h"
#include "probe/stacks.h"
#include "probe/threads.h"
#include "profile/recorded.h"

struct mp_frame *mp_enter_contended(uint64_t detail, uintptr_t caller, uintptr_t slot,
                                    uint64_t address, unsigned options)
{
    struct mp_frame *frame = mp_enter_general(detail | MP_DETAIL_CONTENDED, caller, slot, address,
                                              options | MP_ENTER_ALWAYS_TIMED);
    if (frame)
        mp_start_waiting(frame, caller);
    return frame;
}

__attribute__((noinline)) void mp_record_past_wait(uint32_t probe, uintptr_t address,
                                                   uintptr_t caller, uint64_t ticks)
{
    struct mp_frame *frame = mp_enter_general(mp_detail(probe, address) | MP_DETAIL_CONTENDED,
                                              caller, MP_SLOT(), address, MP_ENTER_ALWAYS_TIMED);
    if (!frame)
        return;
    uint64_t end = frame->start;
    frame->start -= MP_MIN(ticks, mp_recorded_since_reset(mp_state, end));
    mp_close_general(frame, end, &(uint64_t){0});
}

/* `frames` is room for MP_MAX_DEPTH. `caller` serves for an overflow cell. */
static struct mp_origin origin_of(const struct mp_cell *cell, uintptr_t caller, uintptr_t *frames)
{
    const struct mp_site *site = cell->site ? mp_at(cell->site) : NULL;
    if (!site)
        return (struct mp_origin){.key = caller, .caller = mp_program_caller(caller)};
    for (uint32_t i = 0; i < site->depth; i++)
        frames[i] = site->frames[i].address;
    return (struct mp_origin){cell->key, frames[0], frames, site->depth};
}

static bool count_as_contended(struct mp_frame *frame, uintptr_t caller)
{
    struct mp_cell *before = mp_at(frame->cell);
    struct mp_origin origin = origin_of(before, caller, (uintptr_t[MP_MAX_DEPTH]){0});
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

/* A hold that sampling passed over has made no record, and waiters elsewhere make none here. */
static struct mp_lock *lock_of(const struct mp_held *held)
{
    struct mp_lock *lock = mp_find_lock(held->address);
    if (lock || !(held->flags & MP_HELD_MARKED) ||
        !mp_may_be_shared((const void *)held->address, MP_KIND_MUTEX))
        return lock;
    return mp_lock_in_use(held->address, MP_PROBE_pthread_mutex_lock, held->caller,
                          MP_FOR_CONTENTION);
}

void mp_blame_holder(const struct mp_held *held)
{
    struct mp_lock *lock = held->flags & MP_HELD_AGAIN ? NULL : lock_of(held);
    struct mp_release release = mp_release_of(lock, held->since);
    if (lock && held->flags & MP_HELD_MARKED)
        mp_note_hold_for_sleepers(release, held);
    if (mp_has_waiters(release))
        mp_blame(release, mp_holder_of(held));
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
             end > frame->start + mp_ticks_of_ns(MP_SURELY_WAITED_NS) &&
             count_as_contended(frame, caller))
        mp_blame_afterwards(mp_find_lock(mp_lock_wanted(frame)), 0,
                            end - frame->start - mp_unrecorded_part(frame, end));
    mp_ref cell = frame->cell;
    if (timed && !acquired)
        mp_local_add(&((struct mp_cell *)mp_at(cell))->failed, 1);
    mp_close_general(frame, end, result);
    return timed ? cell : 0;
}

bool mp_drop_ended_holds(struct mp_thread *thread)
{
    struct mp_held *held = thread->locks.held;
    uint32_t count = MP_MIN(thread->locks.held_count, (uint32_t)MP_HELD_SLOTS), kept = 0;
    while (kept < count && mp_load(&held[kept].address))
        kept++;
    if (kept == count)
        return false;
    for (uint32_t i = kept; i < count; i++)
        if (mp_load(&held[i].address))
            held[kept++] = held[i];
    thread->locks.held_count = kept;
    return true;
}

void mp_make_room_for_hold(struct mp_thread *thread)
{
    if (mp_drop_ended_holds(thread))
        return;
    mp_store_older_hold(thread, thread->locks.held[0]);
    for (size_t i = 1; i < MP_HELD_SLOTS; i++)
        thread->locks.held[i - 1] = thread->locks.held[i];
    thread->locks.held_count = MP_HELD_SLOTS - 1;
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

/* Only its own thread may write to a cell. */
static mp_ref own_cell_like(const struct mp_cell *cell, uint64_t address)
{
    struct mp_origin origin = origin_of(cell, 0, (uintptr_t[MP_MAX_DEPTH]){0});
    uint64_t detail = (cell->detail & ~MP_DETAIL_VALUE_MASK) |
                      (cell->lock ? cell->detail : address) % MP_USER_LOCK;
    struct mp_cell *own = cell->site ? mp_find_cell(mp_self.thread, &origin, detail) : NULL;
    return mp_ref_of(own ? mp_cell_at_rate(mp_self.thread, own, cell->sample) : NULL);
}

static bool take_from(struct mp_thread *holder, uint64_t address, struct mp_held *taken)
{
    for (uint32_t i = MP_MIN(mp_load(&holder->locks.held_count), (uint32_t)MP_HELD_SLOTS);
         i-- > 0;) {
        struct mp_held *held = &holder->locks.held[i];
        *taken = *held;
        if (taken->address == address && !(taken->flags & MP_HELD_SUSPENDED))
            return mp_compare_exchange(&held->address, &address, 0);
    }
    return false;
}

struct mp_held *mp_adopt_hold(uintptr_t address)
{
    if (!mp_image_is_recording() || mp_load(&mp_state->thread_count) == mp_thread_is_registered())
        return NULL;
    struct mp_view view = mp_own_view();
    struct mp_held held;
    MP_EACH_LINKED (&view, struct mp_thread, holder, mp_state->threads) {
        if (!take_from(holder, address, &held))
            continue;
        if (!mp_thread_is_registered() && !mp_register_thread())
            return NULL;
        held.cell = held.cell ? own_cell_like(mp_at(held.cell), address) : 0;
        held.since = held.cell ? held.since : 0;
        held.probes = mp_self.thread->books.probes;
        mp_begin_hold(held);
        return mp_find_hold(address);
    }
    return NULL;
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
