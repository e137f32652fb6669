/* The probe for functions that take and release locks: it also follows what each thread holds. */
#pragma once

#include "features/locks/blame.h"
#include "probe/probe.h"

/* An acquisition that takes longer has not simply found the lock free. */
enum { MP_SURELY_WAITED_NS = 1000 };

/* For an acquisition that found the lock taken. */
struct mp_frame *mp_enter_contended(uint64_t detail, uintptr_t caller, uintptr_t slot,
                                    uint64_t address, unsigned options);

/* Records a contended acquisition that took `ticks` and is over. Its blame is the caller's job. */
void mp_record_past_wait(uint32_t probe, uintptr_t address, uintptr_t caller, uint64_t ticks);

/* For an acquisition that was entered as uncontended, and has yet to call the real function. */
void mp_found_taken(struct mp_frame *frame, uintptr_t caller);

/*
 * Ends an acquisition that is anything but a plain success. `waited` says that the lock shows signs
 * of a fight, which matters if it looked free on entry. Returns the call's cell.
 */
mp_ref mp_leave_acquisition(struct mp_frame *frame, uintptr_t slot, uintptr_t caller, uint64_t end,
                            const uint64_t *result, bool acquired, bool waited);

/* Frees a place in mp_thread.locks.held. */
void mp_make_room_for_hold(struct mp_thread *thread);
struct mp_held *mp_search_holds(struct mp_thread *thread, uintptr_t address);
void mp_time_hold_general(struct mp_cell *cell, uint64_t ticks);

MP_INLINE void mp_begin_hold(struct mp_held held)
{
    if (mp_unlikely(!mp_thread_is_registered()))
        return;
    struct mp_thread *thread = mp_self.thread;
    uint32_t count = thread->locks.held_count;
    if (mp_unlikely(count >= MP_HELD_SLOTS)) {
        mp_make_room_for_hold(thread);
        count = MP_MIN(thread->locks.held_count, MP_HELD_SLOTS - 1U);
    }
    thread->locks.held_count = count + 1;
    mp_compiler_barrier();
    thread->locks.held[count] = held;
}

/* For an acquisition whose call has just been recorded. `since` is 0 if it was not timed. */
MP_INLINE void mp_begin_hold_at(uint64_t address, uintptr_t caller, uint64_t since, mp_ref cell,
                                uint32_t flags)
{
    if (mp_likely(mp_thread_is_registered()))
        mp_begin_hold(
            (struct mp_held){address, caller, since, cell, flags, mp_self.thread->books.probes});
}

/* Ends the call, and if it got the lock, begins the hold. `flags` are enum mp_held_flag. */
void mp_leave_acquiring(struct mp_frame *frame, struct mp_call call, uint64_t end, uint64_t result,
                        bool acquired, bool waited, uint32_t flags);

/* The same for a plain frame and a quick success. Returns false, having done nothing, otherwise. */
MP_INLINE bool mp_leave_acquiring_quickly(struct mp_inline_call call, uintptr_t caller,
                                          uint64_t end, uint32_t flags)
{
    struct mp_thread *thread = call.thread;
    mp_ref cell = call.frame->cell;
    uint64_t address = call.frame->argument & MP_DETAIL_VALUE_MASK;
    uint64_t probes = call.frame->books.probes + mp_state->costs[MP_COST_LOCK].whole;
    uint32_t count = thread->locks.held_count;
    if (mp_unlikely(count >= MP_HELD_SLOTS) || !mp_close_quickly(call, end, MP_COST_LOCK))
        return false;
    thread->locks.held_count = count + 1;
    mp_compiler_barrier();
    thread->locks.held[count] = (struct mp_held){address, caller, end, cell, flags, probes};
    return true;
}

/* The thread's latest hold of that mp_lock_key(), brought to the top of its list; or NULL. */
MP_INLINE struct mp_held *mp_find_hold(uintptr_t address)
{
    if (mp_unlikely(!mp_thread_is_registered()))
        return NULL;
    struct mp_thread *thread = mp_self.thread;
    uint32_t count = thread->locks.held_count;
    struct mp_held *held = &thread->locks.held[(count - 1) % MP_HELD_SLOTS];
    if (mp_likely(count && held->address == address))
        return held;
    return count || thread->locks.older_holds ? mp_search_holds(thread, address) : NULL;
}

/* Moves another thread's hold to the top of the caller's list. NULL if none has that lock. */
struct mp_held *mp_adopt_hold(uintptr_t address);

/* Just before the release of one of glibc's locks, if anyone may be waiting for it. */
void mp_blame_holder(const struct mp_held *held);
/* The same from inside the release's frame, if it has one, whose clock is restarted. */
void mp_blame_before_release(const struct mp_held *held, struct mp_frame *frame);

/* Takes the hold off the thread's list. It must be the top one. */
MP_INLINE void mp_end_hold(const struct mp_held *held)
{
    struct mp_thread *thread = mp_self.thread;
    mp_compiler_barrier();
    thread->locks.held_count = held - thread->locks.held;
}

/* Turns a copy of a hold that ends now into what mp_time_hold() takes. */
MP_INLINE struct mp_held mp_ended_hold(struct mp_held held)
{
    held.probes = mp_self.thread->books.probes - held.probes;
    return held;
}

/* These two take the cell of the call that began the hold. `probes` are of the calls inside it. */
MP_INLINE void mp_add_hold_probes(struct mp_cell *cell, uint64_t probes)
{
    mp_local_add(&cell->hold_probes, probes + mp_state->costs[MP_COST_HOLD].inside);
}

MP_INLINE void mp_add_hold(struct mp_cell *cell, uint64_t ticks)
{
    struct mp_histogram *hold = mp_at(cell->hold);
    if (mp_unlikely(!cell->hold) || mp_unlikely(ticks < hold->min) ||
        mp_unlikely(ticks > hold->max) || mp_unlikely(!mp_histogram_add_inline(hold, ticks)))
        mp_time_hold_general(cell, ticks);
}

/* Records a hold that lasted until `end`, if it was timed. */
void mp_time_hold(struct mp_held held, uint64_t end);

/* All of that, for a release that sampling passes over. */
void mp_end_hold_unclocked(uintptr_t address);

/* Drops the holds that other threads have ended. Returns whether there were any. */
bool mp_drop_ended_holds(struct mp_thread *thread);
