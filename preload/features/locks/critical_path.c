#include "features/locks/critical_path.h"

#include "base/text.h"
#include "probe/overhead.h"
#include "runtime/clock.h"
#include "runtime/storage.h"

enum {
    /* Threads that finish closer together than this part of a gain finish together. */
    TOGETHER = 10,
    LONGEST_UNSEEN_STEP_NS = 1000 * 1000,
};

struct progress {
    struct mp_path path;
    uint64_t ended_at;   /* 0 while it runs */
    uint64_t resumed_at; /* from its latest wait for another thread */
    uint64_t waking_since;
    mp_ref waking;
    mp_ref locks[MP_PATH_LOCKS]; /* the latest that it waited for */
    uint32_t lock_count;
    bool is_joined;
};

static struct progress *progress_of(const struct mp_thread *thread)
{
    return thread->locks.progress ? mp_at(thread->locks.progress) : NULL;
}

static void follow_paths(void)
{
    if (!mp_load(&mp_state->locks.has_waited))
        mp_store(&mp_state->locks.has_waited, 1);
}

/* NULL until some thread has waited for a lock. */
static struct progress *own_progress(void)
{
    if (!mp_thread_is_registered() || !mp_load(&mp_state->locks.has_waited))
        return NULL;
    return mp_ensure(&mp_self.thread->locks.progress, sizeof(struct progress), mp_self.thread);
}

static bool is_first(const struct mp_thread *thread)
{
    return thread->tid == mp_state->pid;
}

/* The smallest gain makes room, and `others` then covers it. */
static void set_gain(struct mp_path *path, uint32_t id, uint64_t gain)
{
    size_t at = 0, least = 0;
    for (; at < MP_PATH_LOCKS && path->gains[at] && path->gains[at] >> MP_GAIN_BITS != id; at++)
        least = mp_gain_in(path->gains[at]) < mp_gain_in(path->gains[least]) ? at : least;
    if (at == MP_PATH_LOCKS) {
        uint64_t least_gain = mp_gain_in(path->gains[least]);
        path->others = MP_MAX(path->others, MP_MIN(gain, least_gain));
        if (gain <= least_gain)
            return;
        at = least;
    }
    mp_store(&path->gains[at], (uint64_t)id << MP_GAIN_BITS | MP_MIN(gain, mp_gain_in(UINT64_MAX)));
}

static void take_off_path(mp_ref lock)
{
    mp_store(&((struct mp_lock *)mp_at(lock))->is_off_path, 1);
}

static void note_waiter(struct progress *progress, const struct mp_lock *lock)
{
    for (uint32_t i = 0; i < progress->lock_count; i++)
        if (progress->locks[i] == mp_ref_of(lock))
            return;
    if (progress->lock_count < MP_PATH_LOCKS)
        progress->locks[progress->lock_count++] = mp_ref_of(lock);
    else if (!is_first(mp_self.thread))
        take_off_path(mp_ref_of(lock));
}

static void add_gain(struct progress *progress, const struct mp_lock *lock, uint64_t ticks)
{
    progress->path.all += ticks;
    set_gain(&progress->path, lock->id, mp_path_gain(&progress->path, lock->id) + ticks);
}

static void copy_path(struct mp_path *to, const struct mp_path *from)
{
    mp_store(&to->all, mp_load(&from->all));
    mp_store(&to->others, mp_load(&from->others));
    for (size_t i = 0; i < MP_PATH_LOCKS; i++) {
        uint64_t entry = mp_load(&from->gains[i]);
        if (!entry && !mp_load(&to->gains[i]))
            break;
        mp_store(&to->gains[i], entry);
    }
}

void mp_hand_path_on(struct mp_path *to)
{
    const struct progress *progress = own_progress();
    if (progress)
        copy_path(to, &progress->path);
}

/* Where two threads meet. One of them has had time to spare. */
struct meeting {
    uint64_t own_slack, other_slack;
    enum mp_dependence dependence;
};

static uint64_t gain_after(struct meeting meeting, uint64_t own, uint64_t other, bool both_use_it)
{
    uint64_t gain = MP_MIN(own + meeting.own_slack, other + meeting.other_slack);
    if (meeting.dependence == MP_ON_HOLDER)
        return MP_MAX(gain, own);
    /* The one that waited more would have taken over some of the other's work. */
    bool shares_work = meeting.dependence == MP_ON_PEER && both_use_it &&
                       meeting.own_slack + meeting.other_slack < MP_MAX(own, other) / TOGETHER;
    return shares_work ? MP_MAX(own, other) : gain;
}

static void meet(struct mp_path *path, const struct mp_path *changing, struct meeting meeting)
{
    struct mp_path own = {0}, other = {0}, after = {0};
    copy_path(&own, path);
    copy_path(&other, changing);
    after.all = gain_after(meeting, own.all, other.all, own.gains[0] && other.gains[0]);
    after.others = gain_after(meeting, own.others, other.others, true);
    for (size_t i = 0; i < MP_PATH_LOCKS && own.gains[i]; i++) {
        uint32_t id = own.gains[i] >> MP_GAIN_BITS;
        set_gain(&after, id,
                 gain_after(meeting, mp_gain_in(own.gains[i]), mp_path_gain(&other, id),
                            mp_path_entry(&other, id) < MP_PATH_LOCKS));
    }
    for (size_t i = 0; i < MP_PATH_LOCKS && other.gains[i]; i++) {
        uint32_t id = other.gains[i] >> MP_GAIN_BITS;
        uint64_t gain = gain_after(meeting, own.others, mp_gain_in(other.gains[i]), false);
        if (gain && mp_path_entry(&own, id) == MP_PATH_LOCKS)
            set_gain(&after, id, gain);
    }
    copy_path(path, &after);
}

void mp_wait_on_path(const struct mp_lock *lock, const struct mp_path *holder, uint64_t ticks)
{
    follow_paths();
    struct progress *progress = own_progress();
    if (!progress) {
        take_off_path(mp_ref_of(lock));
        return;
    }
    struct mp_path *path = &progress->path;
    uint64_t all = path->all + ticks, gain = mp_path_gain(path, lock->id) + ticks;
    if (holder)
        meet(path, holder, (struct meeting){ticks, 0, MP_ON_HOLDER});
    path->all = all;
    set_gain(path, lock->id, gain);
    note_waiter(progress, lock);
}

void mp_follow_path(const struct mp_path *other, uint64_t ticks, enum mp_dependence dependence)
{
    static const struct mp_path any_gain = {.all = UINT64_MAX / 2, .others = UINT64_MAX / 2};
    struct progress *progress = own_progress();
    if (!progress)
        return;
    meet(&progress->path, other ? other : &any_gain, (struct meeting){ticks, 0, dependence});
    if (dependence != MP_ON_HOLDER)
        progress->resumed_at = mp_now();
}

void mp_begin_waking(const struct mp_lock *lock)
{
    follow_paths();
    struct progress *progress = own_progress();
    if (progress) {
        progress->waking = mp_ref_of(lock);
        progress->waking_since = mp_now();
        add_gain(progress, lock, 0);
    }
}

void mp_end_waking(void)
{
    struct progress *progress = own_progress();
    mp_ref lock = progress ? mp_exchange(&progress->waking, 0) : 0;
    if (lock)
        add_gain(progress, mp_at(lock), mp_excess(mp_now(), progress->waking_since));
}

/* Its creator is not known, and is nearly always the first thread. mp_join_path() sees to others.
 */
void mp_path_thread_starts(struct mp_thread *thread)
{
    if (is_first(thread))
        mp_state->locks.first_thread = mp_ref_of(thread);
    mp_ref first = is_first(thread) ? 0 : mp_load(&mp_state->locks.first_thread);
    const struct progress *creator = first ? progress_of(mp_at(first)) : NULL;
    struct progress *progress = creator ? own_progress() : NULL;
    if (progress)
        copy_path(&progress->path, &creator->path);
}

void mp_path_thread_ends(struct mp_thread *thread)
{
    (void)thread;
    struct progress *progress = own_progress();
    if (progress)
        progress->ended_at = mp_now();
}

static void add_path(struct mp_path *to, const struct mp_path *more)
{
    struct mp_path before = *to;
    to->all += more->all;
    to->others += more->others;
    for (size_t i = 0; i < MP_PATH_LOCKS && before.gains[i]; i++)
        to->gains[i] += mp_path_gain(more, before.gains[i] >> MP_GAIN_BITS);
    for (size_t i = 0; i < MP_PATH_LOCKS && more->gains[i]; i++)
        if (mp_path_entry(&before, more->gains[i] >> MP_GAIN_BITS) == MP_PATH_LOCKS)
            set_gain(to, more->gains[i] >> MP_GAIN_BITS,
                     mp_gain_in(more->gains[i]) + before.others);
}

void mp_join_path(struct mp_thread *joined, uint64_t start)
{
    struct progress *own = own_progress(), *other = progress_of(joined);
    if (!own || !other || !other->ended_at || other->is_joined)
        return;
    other->is_joined = true;
    for (uint32_t i = 0; i < other->lock_count; i++)
        note_waiter(own, mp_at(other->locks[i]));
    if (!is_first(mp_self.thread))
        add_path(&other->path, &own->path);
    uint64_t now = mp_now(), ended_at = other->ended_at;
    struct meeting meeting = {mp_excess(ended_at, start), mp_excess(start, ended_at), MP_ON_PEER};
    /* It may have polled for that end, or waited for it in some way that is not seen. */
    if (meeting.other_slack && meeting.other_slack < other->path.all / TOGETHER &&
        own->resumed_at + mp_ticks_of_ns(LONGEST_UNSEEN_STEP_NS) < ended_at)
        meeting = (struct meeting){other->path.all, 0, MP_ON_HOLDER};
    meet(&own->path, &other->path, meeting);
    own->resumed_at = now;
}

void mp_path_thread_is_over(struct mp_thread *thread)
{
    struct progress *progress = progress_of(thread);
    if (progress && thread == mp_self.thread && mp_load(&mp_image.finished)) {
        mp_state->locks.critical_path = mp_ref_of(&progress->path);
        return;
    }
    for (uint32_t i = 0; progress && !progress->is_joined && i < progress->lock_count; i++)
        take_off_path(progress->locks[i]);
}

void mp_forget_path(struct mp_thread *thread)
{
    if (progress_of(thread))
        mp_zero(progress_of(thread), sizeof(struct progress));
}
