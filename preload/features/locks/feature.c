#include "features/locks/feature.h"

#include "base/text.h"
#include "features/locks/blame.h"
#include "features/locks/conditions.h"
#include "features/locks/critical_path.h"
#include "features/locks/holds.h"
#include "features/locks/lock_table.h"
#include "features/locks/mappings.h"
#include "features/locks/user_locks.h"
#include "probe/histogram.h"
#include "runtime/clock.h"
#include "runtime/registry.h"
#include "runtime/storage.h"

static void forget(void)
{
    mp_restart_mapping_budget();
    /* Reading a page that the parent has costs a child no copy of it. */
    for (size_t i = 0; i < MP_COUNT(mp_waiters); i++)
        if (mp_waiters[i])
            mp_waiters[i] = 0;
}

/* Nobody holds a lock any more, or waits for one. */
static void take_over(void)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_lock, lock, mp_state->locks.list) {
        struct mp_contention *contention = MP_VIEW(&view, struct mp_contention, lock->contention);
        lock->users = (struct mp_users){0};
        mp_share_lock(lock, lock->address, lock->shared);
        mp_forget_sleepers(lock);
        if (contention)
            contention->queue = (struct mp_queue){0};
    }
    MP_EACH_LINKED (&view, struct mp_thread, thread, mp_state->threads) {
        const struct mp_older_holds *older =
            MP_VIEW(&view, struct mp_older_holds, thread->locks.older_holds);
        if (older && older->changing)
            thread->locks.older_holds = 0;
    }
}

static void thread_reuse(struct mp_thread *thread)
{
    if (thread->locks.older_holds)
        ((struct mp_older_holds *)mp_at(thread->locks.older_holds))->outdated = 1;
    thread->locks.held_count = 0;
    thread->locks.sleep.holds = 0;
    mp_zero(thread->locks.taken, sizeof thread->locks.taken);
    mp_path_thread_is_over(thread);
    mp_forget_path(thread);
}

static uint64_t timer(struct mp_thread *thread, struct mp_frame *frame, uint64_t now)
{
    (void)frame, (void)now;
    if (!thread->timer_due)
        mp_path_thread_starts(thread);
    return UINT64_MAX;
}

static void drop_call(struct mp_frame *frame)
{
    if (frame->flags & MP_FRAME_WAITING)
        mp_stop_waiting(frame, mp_now(), false);
    if (frame->start)
        mp_give_up_user_lock(frame);
}

/* Older holds are kept relative to the thread's total, so they need nothing. */
static void discount(struct mp_thread *thread, uint64_t ticks, uint64_t now)
{
    for (uint32_t i = 0; i < MP_MIN(thread->locks.held_count, (uint32_t)MP_HELD_SLOTS); i++)
        if (thread->locks.held[i].since)
            thread->locks.held[i].since = MP_MIN(thread->locks.held[i].since + ticks, now);
}

static struct mp_cell *cell_of_lock(struct mp_thread *thread, const struct mp_origin *origin,
                                    uint64_t detail)
{
    uintptr_t address = mp_lock_key(mp_detail_probe(detail), detail);
    bool contended = detail & MP_DETAIL_CONTENDED;
    struct mp_lock *lock = mp_find_lock_for(address, mp_detail_probe(detail));
    bool matters = contended || (lock && mp_load(&lock->contention));
    bool full = thread->locks.cell_count >= (matters ? 2 : 1) * MP_MOST_LOCK_ROWS;
    bool has_room = !full && (matters || !mp_storage_is_tight());
    if (!lock)
        lock = mp_lock_in_use(address, mp_detail_probe(detail), origin->caller,
                              contended  ? MP_FOR_CONTENTION
                              : has_room ? MP_FOR_USE
                                         : MP_IF_RECORD_IS_FREE);
    const struct mp_frame *outer = mp_at(thread->top);
    if (lock && outer->cell && mp_role_of(mp_detail_probe(detail)) == MP_ROLE_WAIT &&
        mp_role_waits_for_lock(mp_role_of_frame(outer)))
        lock->serves_lock = 1;
    struct mp_cell *cell = lock ? mp_cell_at_site(thread, origin, detail, lock, has_room) : NULL;
    if (!cell && lock && !mp_load(&lock->partial))
        mp_store(&lock->partial, 1);
    if (!cell && !mp_load(&mp_state->locks.overflowed))
        mp_store(&mp_state->locks.overflowed, 1);
    if (!cell && !has_room)
        mp_pass_limit(full ? MP_LIMIT_LOCK_ROWS : MP_LIMIT_TIGHT_STATE);
    return cell;
}

static struct mp_cell *find_cell(struct mp_thread *thread, const struct mp_origin *origin,
                                 uint64_t *detail)
{
    if (!mp_role_has_lock(mp_role_of(mp_detail_probe(*detail))) ||
        !(*detail & MP_DETAIL_VALUE_MASK))
        return NULL;
    struct mp_cell *cell = cell_of_lock(thread, origin, *detail);
    *detail &= ~MP_DETAIL_VALUE_MASK;
    return cell;
}

static void clear_cell(struct mp_cell *cell)
{
    cell->hold_probes = 0;
    if (cell->hold)
        mp_histogram_clear(mp_at(cell->hold));
}

static bool merge_cell(struct mp_thread *owner, struct mp_cell *sum, const struct mp_cell *cell)
{
    if (!cell->hold)
        return true;
    sum->hold_probes += cell->hold_probes;
    struct mp_histogram *holds = mp_histogram_at(owner, &sum->hold);
    return holds && mp_histogram_merge(owner, holds, mp_at(cell->hold));
}

const struct mp_feature mp_locks_feature = {
    .forget = forget,
    .take_over = take_over,
    .thread_stop = mp_path_thread_is_over,
    .thread_exit = mp_path_thread_ends,
    .thread_reuse = thread_reuse,
    .timer = timer,
    .module_unloaded = mp_retire_locks_in,
    .drop_call = drop_call,
    .discount = discount,
    .find_cell = find_cell,
    .clear_cell = clear_cell,
    .merge_cell = merge_cell,
};
