#include "probe/threads.h"

#include "base/hash.h"
#include "base/sys.h"
#include "base/text.h"
#include "probe/features.h"
#include "probe/finished.h"
#include "probe/sampling.h"
#include "probe/shared_row.h"
#include "runtime/clock.h"
#include "runtime/registry.h"
#include "runtime/storage.h"

#include <sys/prctl.h>

enum {
    ID_BITS = 13,
    IDS_PER_PART = (1 << ID_BITS) / 64,
    CHECKS_PER_NEW_THREAD = 8,
    /* For later keys, pthread_setspecific() allocates. */
    KEYS_WITHOUT_ALLOCATION = 32,
};

/* Under the thread lock. */
MP_SET_AT_FORK static struct {
    uint64_t stamp; /* of the image that it describes */
    bool noted, has_ranked;
    mp_ref next_to_check;
    mp_ref spare;          /* finished threads whose states may be taken */
    uint64_t parts_in_use; /* of `by_id`: clearing all would cost each child as many faults */
} roster;
static mp_ref by_id[1 << ID_BITS]; /* the threads that are not spare, by their pthread_t */

static pthread_key_t exit_key = KEYS_WITHOUT_ALLOCATION;

static void read_own_name(struct mp_thread *thread)
{
    mp_sys(SYS_prctl, PR_GET_NAME, thread->name);
}

/* The thread may make calls after this, so its state is not free yet. */
static void at_thread_exit(void *unused)
{
    (void)unused;
    if (!mp_thread_is_registered())
        return;
    read_own_name(mp_self.thread);
    struct mp_aside aside;
    mp_step_aside(&aside);
    MP_EACH_FEATURE (feature, thread_exit)
        feature->thread_exit(mp_self.thread);
    mp_step_back(&aside);
}

void mp_threads_start(void)
{
    pthread_key_create(&exit_key, at_thread_exit);
}

/* The link that leads to the latest thread with this id, or the 0 at the end of its chain. */
static mp_ref *link_to(uint64_t id)
{
    mp_ref *link = &by_id[mp_hash_word(id, ID_BITS)];
    while (*link && ((struct mp_thread *)mp_at(*link))->id != id)
        link = &((struct mp_thread *)mp_at(*link))->next_in_chain;
    return link;
}

/* It takes the place of an earlier thread with its id. */
static void enter_by_id(struct mp_thread *thread)
{
    roster.parts_in_use |= UINT64_C(1) << mp_hash_word(thread->id, ID_BITS) / IDS_PER_PART;
    mp_ref *link = link_to(thread->id);
    thread->next_in_chain = *link ? ((struct mp_thread *)mp_at(*link))->next_in_chain : 0;
    *link = mp_ref_of(thread);
}

/* Only the kernel knows when a thread has made its last call. */
static void retire_if_finished(struct mp_thread *thread)
{
    if (thread->finished || mp_sys(SYS_tgkill, mp_state->pid, thread->tid, 0) != -ESRCH)
        return;
    mp_ref *link = link_to(thread->id);
    if (*link == mp_ref_of(thread))
        *link = thread->next_in_chain;
    thread->finished = 1;
    roster.has_ranked = true;
    struct mp_thread *spared = mp_rank_finished_thread(thread);
    if (spared)
        mp_push(&roster.spare, spared, &spared->next_in_chain);
}

static void look_for_finished_threads(void)
{
    /* libc gives a new thread the stack and id of one that has just finished. */
    mp_ref namesake = *link_to((uint64_t)pthread_self());
    if (namesake)
        retire_if_finished(mp_at(namesake));
    for (int i = 0; i < CHECKS_PER_NEW_THREAD; i++) {
        struct mp_thread *thread =
            mp_at(roster.next_to_check ? roster.next_to_check : mp_state->threads);
        retire_if_finished(thread);
        roster.next_to_check = thread->next;
    }
}

static void clear_traces(struct mp_thread *thread)
{
    MP_EACH_FEATURE (feature, thread_reuse)
        feature->thread_reuse(thread);
    mp_zero(thread->stack_bounds, sizeof thread->stack_bounds);
    thread->timer_due = 0;
    thread->ring_base = thread->ring_head;
    for (struct mp_frame *frame = mp_at(thread->top); frame->up; frame = mp_at(frame->up))
        frame->slot = frame->start = 0;
}

/* Each process hands out return stubs in its own order: another's would return to another caller.
 */
static void forget_stubs(const struct mp_thread *thread)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_cell, cell, thread->cells)
        cell->stub_probe = cell->stub = 0;
}

void mp_take_over_threads(void)
{
    struct mp_view view = mp_own_view();
    bool has_named_functions = mp_state->function_count > MP_PROBE_CALIBRATION + 1;
    if (mp_state->stand_in)
        forget_stubs(mp_at(mp_state->stand_in));
    mp_state->pool.left_threads = 0;
    /* This reverses the list, so that each thread gets the cells of its like in the last process.
     */
    MP_EACH_LINKED (&view, struct mp_thread, thread, mp_state->threads) {
        if (!thread->tid)
            continue;
        thread->finished = 1;
        clear_traces(thread);
        if (has_named_functions)
            forget_stubs(thread);
        mp_push(&mp_state->pool.left_threads, thread, &thread->next_in_chain);
    }
}

/* The numbers stay, and the new thread adds to them. */
static struct mp_thread *reuse_left(void)
{
    struct mp_thread *thread = mp_at(mp_state->pool.left_threads);
    mp_state->pool.left_threads = thread->next_in_chain;
    thread->earlier++;
    thread->finished = 0;
    return thread;
}

static struct mp_thread *reuse_finished(void)
{
    /* Not while the last section is written, which would miss the numbers that are being moved. */
    if (mp_state->thread_count < MP_KEPT_APART || mp_load(&mp_image.finished))
        return NULL;
    look_for_finished_threads();
    if (!roster.spare)
        return NULL;
    struct mp_thread *thread = mp_at(roster.spare);
    roster.spare = thread->next_in_chain;
    if (!roster.noted)
        mp_note("limit",
                "of the finished threads, the %d with the most calls and time keep rows of their "
                "own; others share a row, and totals are still exact",
                MP_KEPT_APART);
    roster.noted = true;
    clear_traces(thread);
    /* With no room to move them, the numbers stay, and the new thread adds to them. */
    thread->earlier = mp_shared_row_absorb(thread) ? 0 : thread->earlier + 1;
    thread->finished = 0;
    return thread;
}

/* A vfork child borrows its parent thread's memory, and so its state. */
static uint32_t own_tid(void)
{
    clockid_t clock;
    if (mp_sys(SYS_getpid, 0) == mp_state->pid || pthread_getcpuclockid(pthread_self(), &clock))
        return mp_sys(SYS_gettid, 0);
    /* The kernel's encoding of a thread's CPU clock. */
    return ~(clock >> 3);
}

static void lock_roster(void)
{
    mp_lock_word(&mp_image.thread_lock);
    if (roster.stamp && roster.stamp != mp_image.stamp) {
        for (uint64_t parts = roster.parts_in_use; parts; parts &= parts - 1)
            mp_zero(&by_id[(size_t)__builtin_ctzll(parts) * IDS_PER_PART],
                    IDS_PER_PART * sizeof *by_id);
        if (roster.has_ranked)
            mp_forget_finished_threads();
        mp_zero(&roster, sizeof roster);
    }
    roster.stamp = mp_image.stamp;
}

static struct mp_thread *new_thread(void)
{
    struct mp_thread *thread = mp_state->pool.left_threads ? reuse_left() : reuse_finished();
    bool fresh = !thread;
    if (fresh && !(thread = mp_allocate_shared(sizeof *thread)))
        return NULL;
    thread->tid = own_tid();
    thread->id = (uint64_t)pthread_self();
    thread->root.slot = UINT64_MAX;
    thread->top = mp_ref_of(&thread->root);
    read_own_name(thread);
    mp_sampling_begin(thread, mp_now() + thread->tid);
    enter_by_id(thread);
    if (fresh)
        mp_push(&mp_state->threads, thread, &thread->next);
    else
        mp_shared_row_release();
    mp_store(&mp_state->thread_count, mp_state->thread_count + fresh);
    return thread;
}

struct mp_thread *mp_register_thread(void)
{
    struct mp_aside aside;
    mp_step_aside(&aside);
    /* A signal handler may have got here first. */
    struct mp_thread *thread = aside.stamp == mp_image.stamp ? mp_self.thread : NULL;
    if (!thread) {
        lock_roster();
        /* A detach may have cleared it since the caller asked, or do so once the lock is free. */
        uint64_t stamp = mp_image.stamp;
        thread = stamp ? new_thread() : NULL;
        mp_unlock_word(&mp_image.thread_lock);
        if (thread) {
            mp_self.thread = thread;
            mp_self.until_sample = 0;
            aside.stamp = stamp;
        }
        if (thread && exit_key < KEYS_WITHOUT_ALLOCATION)
            pthread_setspecific(exit_key, thread);
    }
    mp_step_back(&aside);
    return thread;
}

struct mp_thread *mp_thread_with_id(pthread_t id)
{
    struct mp_aside aside;
    mp_step_aside(&aside);
    lock_roster();
    mp_ref ref = *link_to((uint64_t)id);
    mp_unlock_word(&mp_image.thread_lock);
    mp_step_back(&aside);
    return ref ? mp_at(ref) : NULL;
}

static bool is_running(const struct mp_thread *thread)
{
    return !thread->finished && mp_sys(SYS_tgkill, mp_state->pid, thread->tid, 0) == 0;
}

void mp_thread_renamed(pthread_t id, const char *name)
{
    struct mp_aside aside;
    mp_step_aside(&aside);
    lock_roster();
    mp_ref ref = *link_to((uint64_t)id);
    struct mp_thread *thread = mp_at(ref);
    /* If not, the id is now that of a thread which has made no call yet. */
    if (ref && is_running(thread))
        mp_format(thread->name, sizeof thread->name, "%s", name);
    mp_unlock_word(&mp_image.thread_lock);
    mp_step_back(&aside);
}

void mp_refresh_thread_names(void)
{
    /* This also waits for a thread that is on its way into the shared row. */
    lock_roster();
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_thread, thread, mp_state->threads) {
        if (thread == mp_self.thread) {
            read_own_name(thread);
            continue;
        }
        char path[48], name[MP_THREAD_NAME_SIZE + 1];
        mp_format(path, sizeof path, "/proc/self/task/%u/comm", thread->tid);
        long length = is_running(thread) ? mp_sys_read_file(path, name, sizeof name) : 0;
        if (length > 0)
            mp_format(thread->name, sizeof thread->name, "%.*s", (int)length - 1, name);
    }
    mp_unlock_word(&mp_image.thread_lock);
}
