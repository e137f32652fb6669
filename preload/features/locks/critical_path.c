#include "features/locks/critical_path.h"

#include "base/text.h"
#include "probe/overhead.h"
#include "runtime/clock.h"
#include "runtime/storage.h"

enum {
    /* Threads that finish closer together than this part of a gain may depend on each other. */
    TOGETHER = 10,
    /* The same for one that may have been polling, and so is late by up to its period. */
    TOGETHER_IF_POLLING = 4,
    LONGEST_UNSEEN_STEP_NS = 1000 * 1000,
    /* A join that takes longer has waited for the thread. */
    LONGEST_PROMPT_JOIN_NS = 1000 * 1000,
    /* Another thread's copy is over by then, unless it has lost the CPU or we interrupted it. */
    TRIES = 256,
};

/* Stands for a path that is not known. */
static const struct mp_path any_gain = {.all = UINT64_MAX / 4, .others = UINT64_MAX / 4};

struct progress {
    struct mp_path path;
    struct mp_path base; /* what it set out with, from its creator or its latest barrier */
    uint64_t ended_at;   /* 0 while it runs */
    uint64_t resumed_at; /* from its latest wait for another thread */
    uint64_t idle;       /* since then, in waits that no known thread ended */
    uint64_t waking_since;
    mp_ref waking;
    mp_ref locks[MP_PATH_LOCKS]; /* the latest that it waited for */
    uint32_t lock_count;
    bool has_begun, is_joined;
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

/* A torn copy could lack a lock, and so lose all that it has gained. Nobody waits for a writer. */
static bool begin_writing(struct mp_path *shared)
{
    for (int i = 0; i < TRIES; i++) {
        uint64_t version = mp_load(&shared->version) & ~UINT64_C(1);
        if (mp_compare_exchange(&shared->version, &version, version + 1)) {
            __atomic_thread_fence(__ATOMIC_ACQ_REL);
            return true;
        }
    }
    return false;
}

static void end_writing(struct mp_path *shared)
{
    mp_store_release(&shared->version, mp_load(&shared->version) + 1);
}

/* Gives `any_gain` if `shared` is NULL or keeps changing. */
static void read_path(struct mp_path *to, const struct mp_path *shared)
{
    for (int i = 0; shared && i < TRIES; i++) {
        uint64_t version = mp_load_acquire(&shared->version);
        if (version & 1)
            continue;
        copy_path(to, shared);
        to->left_at = mp_load(&shared->left_at);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (mp_load(&shared->version) == version)
            return;
    }
    copy_path(to, &any_gain);
    to->left_at = 0;
}

static void inherit(struct mp_path *path)
{
    mp_ref creators = mp_load_acquire(&mp_state->locks.creators);
    if (creators)
        read_path(path, mp_at(creators));
}

/* NULL until some thread has waited for a lock. */
static struct progress *ensure_progress(struct mp_thread *own)
{
    if (!mp_load(&mp_state->locks.has_waited))
        return NULL;
    struct progress *progress = mp_ensure(&own->locks.progress, sizeof *progress, own);
    if (progress && !progress->has_begun) {
        progress->has_begun = true;
        if (!is_first(own))
            inherit(&progress->path);
        copy_path(&progress->base, &progress->path);
    }
    return progress;
}

static struct progress *own_progress(void)
{
    return mp_thread_is_registered() ? ensure_progress(mp_self.thread) : NULL;
}

void mp_hand_path_on(struct mp_path *to)
{
    const struct progress *progress = own_progress();
    if (progress && begin_writing(to)) {
        copy_path(to, &progress->path);
        end_writing(to);
    }
}

/* Where two threads meet. One of them has had time to spare. */
struct meeting {
    uint64_t own_slack, other_slack;
    enum mp_dependence dependence;
    /* Only where both have finished a piece of work: the path that they began it with. */
    const struct mp_path *base;
    uint64_t together;
};

static uint64_t gain_after(const struct meeting *meeting, uint64_t own, uint64_t other,
                           uint64_t base)
{
    /*
     * That they finish together is hardly chance: they share their work out as they go, or one
     * polls for the other or is told to stop. Then neither holds the other back.
     */
    uint64_t most = MP_MAX(own, other);
    if (meeting->base &&
        meeting->own_slack + meeting->other_slack < mp_excess(most, base) / meeting->together)
        return most;
    uint64_t gain = MP_MIN(own + meeting->own_slack, other + meeting->other_slack);
    return meeting->dependence == MP_ON_HOLDER ? MP_MAX(gain, own) : gain;
}

/* Neither path may change meanwhile. */
static void meet(struct mp_path *own, const struct mp_path *other, struct meeting meeting)
{
    const struct mp_path *base = meeting.base ? meeting.base : &any_gain;
    struct mp_path after = {
        .all = gain_after(&meeting, own->all, other->all, base->all),
        .others = gain_after(&meeting, own->others, other->others, base->others),
    };
    for (size_t i = 0; i < MP_PATH_LOCKS && own->gains[i]; i++) {
        uint32_t id = own->gains[i] >> MP_GAIN_BITS;
        set_gain(&after, id,
                 gain_after(&meeting, mp_gain_in(own->gains[i]), mp_path_gain(other, id),
                            mp_path_gain(base, id)));
    }
    for (size_t i = 0; i < MP_PATH_LOCKS && other->gains[i]; i++) {
        uint32_t id = other->gains[i] >> MP_GAIN_BITS;
        if (mp_path_entry(own, id) == MP_PATH_LOCKS)
            set_gain(&after, id,
                     gain_after(&meeting, own->others, mp_gain_in(other->gains[i]),
                                mp_path_gain(base, id)));
    }
    copy_path(own, &after);
}

static void follow(struct mp_path *own, const struct mp_path *shared, uint64_t ticks,
                   enum mp_dependence dependence)
{
    struct mp_path other = {0};
    read_path(&other, shared);
    meet(own, &other, (struct meeting){.own_slack = ticks, .dependence = dependence});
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
        follow(path, holder, ticks, MP_ON_HOLDER);
    path->all = all;
    set_gain(path, lock->id, gain);
    note_waiter(progress, lock);
}

void mp_follow_path(const struct mp_path *other, uint64_t ticks, enum mp_dependence dependence)
{
    struct progress *progress = own_progress();
    if (!progress)
        return;
    follow(&progress->path, other, ticks + progress->idle, dependence);
    progress->idle = 0;
    if (dependence == MP_ON_SIGNAL)
        progress->resumed_at = mp_now();
}

void mp_idle_on_path(uint64_t ticks)
{
    struct progress *progress = own_progress();
    if (progress)
        progress->idle += ticks;
}

void mp_gather_path(struct mp_path *barrier, uint64_t opened_at)
{
    const struct progress *progress = own_progress();
    if (!progress || !begin_writing(barrier))
        return;
    uint64_t now = mp_now();
    if (barrier->left_at > opened_at)
        meet(barrier, &progress->path,
             (struct meeting){mp_excess(now, barrier->left_at), 0, MP_ON_SIGNAL, &progress->base,
                              TOGETHER});
    else
        copy_path(barrier, &progress->path);
    mp_store(&barrier->left_at, now);
    end_writing(barrier);
}

void mp_take_gathered_path(const struct mp_path *barrier, uint64_t start, uint64_t opened_at)
{
    struct progress *progress = own_progress();
    if (!progress)
        return;
    struct mp_path gathered = {0};
    read_path(&gathered, barrier);
    /* A quicker thread may be back for the next round. */
    if (gathered.left_at >= start && gathered.left_at <= opened_at) {
        copy_path(&progress->path, &gathered);
        copy_path(&progress->base, &gathered);
    } else {
        follow(&progress->path, NULL, mp_excess(opened_at, start), MP_ON_SIGNAL);
    }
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
    mp_ref lock = progress && mp_load(&progress->waking) ? mp_exchange(&progress->waking, 0) : 0;
    if (lock)
        add_gain(progress, mp_at(lock), mp_excess(mp_now(), progress->waking_since));
}

/*
 * A new thread cannot tell who created it, so it gets the most that any creator had gained. The id
 * that pthread_create() stores is no help: the new thread may have freed it by the return.
 */
void mp_path_creates_thread(void)
{
    const struct progress *progress = own_progress();
    struct mp_path *creators =
        progress ? mp_ensure(&mp_state->locks.creators, sizeof *creators, NULL) : NULL;
    if (creators && begin_writing(creators)) {
        meet(creators, &progress->path,
             (struct meeting){.own_slack = any_gain.all, .dependence = MP_ON_HOLDER});
        end_writing(creators);
    }
}

/* The sooner it inherits, the less it gets from later creators. This may be called again. */
void mp_path_thread_starts(struct mp_thread *thread)
{
    ensure_progress(thread);
}

void mp_path_thread_ends(struct mp_thread *thread)
{
    /* The thread has stepped aside, and so does not count as registered. */
    struct progress *progress = ensure_progress(thread);
    if (progress)
        progress->ended_at = mp_now();
}

/* A thread that made no measured call has left nothing, but it may well be what ends the run. */
static void join_unseen(struct progress *own, uint64_t start)
{
    uint64_t now = mp_now();
    if (mp_excess(now, start) < mp_ticks_of_ns(LONGEST_PROMPT_JOIN_NS))
        return;
    struct mp_path other = {0};
    inherit(&other);
    meet(&own->path, &other, (struct meeting){now - start, 0, MP_ON_SIGNAL, &other, TOGETHER});
    own->resumed_at = now;
}

void mp_join_path(struct mp_thread *joined, uint64_t start)
{
    struct progress *own = own_progress(), *other = joined ? progress_of(joined) : NULL;
    if (!own || !start)
        return;
    /* libc's last calls come too late for a thread's hook. One joined before is a namesake. */
    if (!other || !other->ended_at || other->is_joined) {
        join_unseen(own, start);
        return;
    }
    uint64_t ended_at = other->ended_at;
    other->is_joined = true;
    for (uint32_t i = 0; i < other->lock_count; i++)
        note_waiter(own, mp_at(other->locks[i]));
    bool may_have_polled =
        ended_at < start && own->resumed_at + mp_ticks_of_ns(LONGEST_UNSEEN_STEP_NS) < ended_at;
    meet(&own->path, &other->path,
         (struct meeting){mp_excess(ended_at, start), mp_excess(start, ended_at), MP_ON_SIGNAL,
                          &other->base, may_have_polled ? TOGETHER_IF_POLLING : TOGETHER});
    if (ended_at > start)
        own->resumed_at = mp_now();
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
