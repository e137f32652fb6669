/* The `lock`, `blame`, `hold` and `held` records of a section. */
#include "profile/parts.h"
#include "profile/recorded.h"
#include "profile/section.h"

static void write_limits(struct mp_writer *writer)
{
    mp_write_limit(
        writer, MP_LIMIT_LOCK_ROWS, NULL,
        "there were too many locks to keep apart (%d a thread, by call site); the rest share an "
        "overflow row, except for contended ones, which have room of their own",
        MP_MOST_LOCK_ROWS);
    mp_write_limit(
        writer, MP_LIMIT_LOCKS, NULL,
        "there were too many locks to keep apart (%d a process); the rest share an overflow row, "
        "except for contended ones, which have room of their own",
        MP_MOST_LOCKS);
    mp_write_limit(writer, MP_LIMIT_INITIALISED, "locks",
                   "locks initialised after the first %d are named by where they were first used",
                   MP_MOST_INITIALISED);
    mp_write_limit(
        writer, MP_LIMIT_HOLDERS, "locks",
        "more than %d sites held one lock while others waited; the waiting that the later ones "
        "caused is charged to an unknown holder",
        MP_BLAME_SLOTS);
    mp_write_limit(
        writer, MP_LIMIT_HELD, "locks",
        "a thread held more locks at once than could be followed (%d at most, with those that "
        "were released unseen); some holds are missing from the hold times",
        MP_MOST_HELD);
    mp_write_limit(writer, MP_LIMIT_SHARED_LOCKS, "locks", "%s",
                   "a process could not read its mappings, or could not make a file in "
                   "MONITORPROF_STATE_DIR, so locks that it shares with others may be listed once "
                   "for each, with unknown holders and missed waits");
}

uint32_t mp_lock_id(const struct mp_writer *writer, mp_ref lock)
{
    uint32_t id = mp_id_up_to(writer, lock, MP_MAX_LOCKS - 1);
    return writer->defined_locks[id / 8] >> (id % 8) & 1 ? id : 0;
}

static void write_blame(struct mp_writer *writer, const struct mp_lock *lock,
                        const struct mp_blame *blame)
{
    if (!blame->ticks && !(lock->shared && blame->holds))
        return;
    mp_put_line(writer, "blame");
    mp_put(writer, " lock=%u site=%u ticks=%lu holds=%u", lock->id,
           mp_site_id(writer, (mp_ref)blame->sites & ~1U), blame->ticks, blame->holds);
    mp_put_number(writer, "shared", blame->sites & 1);
    mp_put_number(writer, "waiter", mp_site_id(writer, blame->sites >> 32));
    mp_write_tallies(writer, &blame->tallies);
}

static void write_contention(struct mp_writer *writer, const struct mp_lock *lock,
                             const struct mp_contention *contention)
{
    const struct mp_path *path =
        MP_VIEW(&writer->view, struct mp_path, writer->view.state->locks.critical_path);
    /* A busy lock's queue may never have been empty. */
    uint64_t end = writer->view.state->start_tick + writer->elapsed;
    uint64_t open = mp_waiter_count(contention->queue.waiting)
                        ? end - MP_MIN(contention->queue.busy_since, end)
                        : 0;
    mp_put(writer, " stalled=%lu", contention->stalled + open);
    if (path && !lock->is_off_path && !lock->shared)
        mp_put(writer, " gain=%lu gain_of_all=%lu", mp_path_gain(path, lock->id), path->all);
    mp_put_number(writer, "inner", contention->inner);
    mp_put_number(writer, "handover", contention->handover);
    mp_put_number(writer, "releases", contention->releases);
    mp_put_number(writer, "signals", contention->signals);
    for (size_t i = 0; i < MP_BLAME_SLOTS; i++)
        write_blame(writer, lock, &contention->blame[i]);
    write_blame(writer, lock, &contention->unknown);
}

static void write_lock(struct mp_writer *writer, const struct mp_lock *lock)
{
    static const char *const kinds[] = {"mutex",   "rwlock",    "spinlock", "user", "condition",
                                        "barrier", "semaphore", "futex",    "once", "omp"};
    mp_put_line(writer, "lock");
    mp_put(writer, " id=%u address=0x%lx kind=%s", lock->id,
           lock->name ? 0 : lock->address & ~MP_USER_LOCK, kinds[lock->kind % MP_COUNT(kinds)]);
    if (lock->name)
        mp_put_text(writer, "name", mp_view_text(&writer->view, lock->name));
    if (lock->shared)
        mp_put(writer, " shared=0x%lx", lock->shared);
    mp_put_number(writer, "module", mp_id_up_to(writer, lock->module, writer->last_module));
    mp_put_number(writer, "site", mp_site_id(writer, lock->site));
    mp_put_number(writer, "initialised", lock->initialised);
    mp_put_number(writer, "partial", lock->partial);
    mp_put_number(writer, "earlier", lock->earlier - MP_MIN(lock->earlier_at_reset, lock->earlier));
    mp_put_number(writer, "dead", lock->retired != MP_LOCK_ALIVE);
    mp_put_number(writer, "unreleased", lock->unreleased);
    mp_put_number(writer, "only_waits", lock->only_waits);
    mp_put_number(writer, "serves_lock", lock->serves_lock);
    mp_put_number(writer, "woken_by_waiters", lock->is_woken_by_waiters);
    const struct mp_contention *contention =
        MP_VIEW(&writer->view, struct mp_contention, lock->contention);
    if (contention)
        write_contention(writer, lock, contention);
}

static void write_locks(struct mp_writer *writer)
{
    MP_EACH_LINKED (&writer->view, struct mp_lock, lock, writer->view.state->locks.list) {
        /* One that is shared takes its name from here, even if only others use it. */
        bool ever_taken = lock->cells || lock->contention || (lock->shared && lock->initialised);
        if (!ever_taken || lock->id >= MP_MAX_LOCKS)
            continue;
        writer->defined_locks[lock->id / 8] |= 1 << (lock->id % 8);
        write_lock(writer, lock);
    }
}

static void write_hold_times(struct mp_writer *writer, const struct mp_cell *cell, bool has_times)
{
    (void)has_times;
    const struct mp_histogram *hold = MP_VIEW(&writer->view, struct mp_histogram, cell->hold);
    if (hold && mp_copy_histogram(writer, hold)) {
        mp_put_line(writer, "hold");
        mp_write_histogram_copy(writer);
    }
}

static void write_hold(struct mp_writer *writer, struct mp_held held)
{
    if (!held.address || held.flags & (MP_HELD_AGAIN | MP_HELD_SUSPENDED) ||
        writer->view.state->locks.has_stale_holds[(held.address & MP_USER_LOCK) != 0])
        return;
    const struct mp_cell *cell = MP_VIEW(&writer->view, struct mp_cell, held.cell);
    mp_put_line(writer, "held");
    mp_put(writer, " address=0x%lx", held.address & ~MP_USER_LOCK);
    mp_put_number(writer, "lock", cell ? mp_lock_id(writer, cell->lock) : 0);
    mp_put_number(writer, "site", cell ? mp_site_id(writer, cell->site) : 0);
    if (!cell)
        mp_put(writer, " caller=0x%lx", held.caller);
    mp_put_number(writer, "since", mp_since_start(writer, held.since));
    mp_put_number(writer, "shared", held.flags & MP_HELD_SHARED);
}

static void write_held_locks(struct mp_writer *writer, const struct mp_thread *thread)
{
    struct mp_view *view = &writer->view;
    if (view->state->paused)
        return;
    const struct mp_older_holds *older =
        MP_VIEW(view, struct mp_older_holds, thread->locks.older_holds);
    /* The count bounds the walk, since the owner may be changing the chains. */
    uint32_t left = older && !mp_load(&older->outdated) ? mp_load(&older->count) : 0;
    for (size_t i = 0; left && i < MP_COUNT(older->chains); i++) {
        MP_EACH_LINKED (view, struct mp_older_hold, hold, older->chains[i]) {
            write_hold(writer, mp_older_hold_now(thread, hold->held));
            if (!--left)
                break;
        }
    }
    uint32_t count = mp_load(&thread->locks.held_count);
    for (uint32_t i = 0; i < MP_MIN(count, (uint32_t)MP_HELD_SLOTS); i++)
        write_hold(writer, thread->locks.held[i]);
}

/* While paused or switched off, releases went unseen. */
static void forget_held_locks(struct mp_view *view)
{
    MP_EACH_LINKED (view, struct mp_thread, thread, view->state->threads) {
        struct mp_older_holds *older =
            MP_VIEW(view, struct mp_older_holds, thread->locks.older_holds);
        if (older)
            mp_store(&older->outdated, 1);
        mp_store(&thread->locks.held_count, 0);
        for (size_t i = 0; i < MP_TAKEN_SLOTS; i++)
            mp_store(&thread->locks.taken[i].address, 0);
    }
    MP_EACH_LINKED (view, struct mp_lock, lock, view->state->locks.list) {
        mp_store(&lock->users.word, 0);
        mp_store(&lock->users.owner, 0);
    }
}

static void reset_blame(struct mp_view *view, struct mp_contention *contention, uint64_t recorded)
{
    mp_store(&contention->queue.blamed,
             mp_all_waiting(mp_load(&contention->queue.waiting), recorded));
    contention->stalled = contention->inner = contention->handover = 0;
    contention->unknown.ticks = contention->unknown.holds = 0;
    for (size_t i = 0; i < MP_BLAME_SLOTS; i++) {
        contention->blame[i].ticks = contention->blame[i].holds = 0;
        mp_clear_tallies(view, &contention->blame[i].tallies);
    }
}

static void reset(struct mp_view *view)
{
    const struct mp_state *state = view->state;
    MP_EACH_LINKED (view, struct mp_lock, lock, state->locks.list) {
        struct mp_contention *contention = MP_VIEW(view, struct mp_contention, lock->contention);
        lock->unreleased = 0;
        lock->earlier_at_reset = lock->earlier;
        if (contention)
            reset_blame(view, contention, mp_recorded_at(state, mp_state_now(state)));
    }
}

const struct mp_part mp_locks_part = {
    .write_limits = write_limits,
    .write_definitions = write_locks,
    .write_cell = write_hold_times,
    .write_thread = write_held_locks,
    .before_resume = forget_held_locks,
    .reset = reset,
};
