#include "features/events/counters.h"

#include "base/sys.h"
#include "base/text.h"
#include "loader/object.h"
#include "probe/histogram.h"
#include "probe/overhead.h"
#include "runtime/clock.h"
#include "runtime/registry.h"
#include "runtime/storage.h"

#include <sys/prctl.h>

enum { RETRY_NS = 100 * 1000 * 1000 };

enum stage { CLOSED, OPEN, EXITING, CLOSING };

/* What lies behind each frame. */
struct frame_counts {
    uint64_t paused; /* when the enclosing call was last discounted, or 0 if there is none */
    struct mp_event_reading
        readings[]; /* at the call's start, then from before the recorder's entry */
};

struct counting {
    uint32_t stage;
    uint32_t tid, listed; /* for mp_state.events.exiting */
    mp_ref next_exiting;
    uint64_t retry_at;           /* if some could not be opened */
    uint64_t own[MP_MAX_EVENTS]; /* the recorder's share so far */
    struct mp_counter_set set;
};

static void close_in_stage(struct counting *counting, uint32_t stage)
{
    if (!mp_compare_exchange(&counting->stage, &stage, CLOSING))
        return;
    mp_counter_set_close(&counting->set, &mp_events);
    mp_store_release(&counting->stage, CLOSED);
}

void mp_close_counters(struct mp_thread *thread)
{
    if (!thread->events.counting)
        return;
    close_in_stage(mp_at(thread->events.counting), OPEN);
    close_in_stage(mp_at(thread->events.counting), EXITING);
}

static void list_if_exiting(struct counting *counting)
{
    if (mp_load(&counting->stage) == EXITING && !mp_exchange(&counting->listed, 1))
        mp_push(&mp_state->events.exiting, counting, &counting->next_exiting);
}

static void close_those_of_gone_threads(void)
{
    /* When a crowd leaves at once, each of them need not ask after all the others. */
    static int32_t turns_to_wait;
    if (mp_fetch_add(&turns_to_wait, -1) > 0)
        return;
    int32_t lingering = 0;
    for (mp_ref next = mp_exchange(&mp_state->events.exiting, 0); next;) {
        struct counting *counting = mp_at(next);
        next = counting->next_exiting;
        if (mp_load_acquire(&counting->stage) == EXITING &&
            mp_sys(SYS_tgkill, mp_state->pid, counting->tid, 0) == -ESRCH)
            close_in_stage(counting, EXITING);
        (void)mp_exchange(&counting->listed, 0);
        list_if_exiting(counting);
        lingering += mp_load(&counting->stage) == EXITING;
    }
    mp_store(&turns_to_wait, lingering / 8);
}

void mp_retire_counters(struct mp_thread *thread)
{
    if (!thread->events.counting)
        return;
    struct counting *counting = mp_at(thread->events.counting);
    uint32_t stage = OPEN;
    close_those_of_gone_threads();
    counting->tid = thread->tid;
    mp_compare_exchange(&counting->stage, &stage, EXITING);
    list_if_exiting(counting);
}

static void open_set(struct mp_thread *thread, struct counting *counting)
{
    uint32_t stage = mp_load_acquire(&counting->stage);
    /* A vfork() child shares this memory, and not the descriptors. */
    if (stage == CLOSING || mp_sys(SYS_gettid, 0) != thread->tid)
        return;
    close_those_of_gone_threads();
    mp_counter_set_close(&counting->set, &mp_events);
    /* The planner tried the events under the filters that the process started with. */
    int error = mp_sys(SYS_prctl, PR_GET_SECCOMP) != mp_events.seccomp_mode
                    ? -EPERM
                    : mp_counter_set_open(&counting->set, &mp_events, thread->tid);
    counting->retry_at = error ? mp_now() + mp_ticks_of_ns(RETRY_NS) : UINT64_MAX;
    mp_store_release(&counting->stage, stage == EXITING ? EXITING : OPEN);
    if (error)
        mp_note("limit",
                "a thread could not open its counters (%s): its faults, switches and CPU time come "
                "from its resource usage, and its calls are missed for other events",
                error == -EMFILE ? "no descriptor to spare" : mp_error_text(error));
    /* Otherwise a call would be charged with the first use of the code that ends it. */
    mp_touch_own_code();
}

static MP_COLD void reopen(struct mp_thread *thread, struct counting *counting)
{
    struct mp_aside aside;
    mp_step_aside(&aside);
    open_set(thread, counting);
    mp_step_back(&aside);
}

/* Counters are only opened at a call's start, since its end could not use them. */
static struct counting *read_counts(struct mp_thread *thread, bool start,
                                    struct mp_event_reading *readings)
{
    struct counting *counting = mp_ensure(&thread->events.counting, sizeof *counting, thread);
    for (uint32_t i = 0; i < mp_events.count; i++)
        readings[i] = (struct mp_event_reading){0, MP_NOT_RUNNING};
    if (!counting)
        return NULL;
    if (start && (counting->stage == CLOSED ||
                  (counting->retry_at != UINT64_MAX && mp_now() > counting->retry_at)))
        reopen(thread, counting);
    if (counting->stage == CLOSED || counting->stage == CLOSING)
        return NULL;
    if (!mp_counter_set_read(&counting->set, &mp_events, start, readings) && start) {
        reopen(thread, counting);
        mp_counter_set_read(&counting->set, &mp_events, start, readings);
    }
    for (uint32_t i = 0; i < mp_events.count; i++)
        readings[i].count -= counting->own[i];
    return counting;
}

static void pause_counting(struct mp_thread *thread, struct mp_event_reading *readings)
{
    read_counts(thread, false, readings);
}

static void enter(struct mp_thread *thread, struct mp_frame *frame, uint64_t paused,
                  const struct mp_event_reading *before)
{
    struct frame_counts *counts = (struct frame_counts *)(frame + 1);
    counts->paused = paused;
    for (uint32_t i = 0; paused && i < mp_events.count; i++)
        counts->readings[mp_events.count + i] = before[i];
    read_counts(thread, true, counts->readings);
}

static bool are_comparable(const struct mp_event_reading *a, const struct mp_event_reading *b)
{
    return a->stretch == b->stretch && a->stretch != MP_NOT_RUNNING;
}

static void add_to_cell(struct mp_thread *thread, struct mp_cell *cell,
                        const struct mp_event_reading *start, const struct mp_event_reading *end)
{
    bool fresh = !cell->events;
    struct mp_cell_event *events = mp_ensure(&cell->events, mp_events.count * sizeof *events, NULL);
    if (fresh)
        mp_clear_cell_events(cell);
    for (uint32_t i = 0; events && i < mp_events.count; i++) {
        int64_t count = (int64_t)(end[i].count - start[i].count);
        if (!are_comparable(&start[i], &end[i]) || count < 0 ||
            !mp_histogram_add(thread, &events[i].values, count))
            mp_local_add(&events[i].missed, 1);
    }
}

static bool leave(struct mp_thread *thread, struct mp_frame *frame,
                  struct mp_event_reading *resume_at)
{
    read_counts(thread, false, resume_at);
    const struct frame_counts *counts = (const struct frame_counts *)(frame + 1);
    const struct mp_event_reading *start = counts->readings, *before = start + mp_events.count;
    add_to_cell(thread, mp_at(frame->cell), start, resume_at);
    if (!counts->paused)
        return false;
    for (uint32_t i = 0; i < mp_events.count; i++)
        if (are_comparable(&before[i], &start[i]))
            resume_at[i].count -= start[i].count - before[i].count;
    if (frame->start > counts->paused)
        mp_add_overhead(thread, mp_at(frame->up), frame->start - counts->paused);
    return true;
}

/* Sets the thread's counts to what they would be without the recorder. */
static void resume_counting(struct mp_thread *thread, const struct mp_event_reading *resume_at)
{
    struct mp_event_reading now[MP_MAX_EVENTS];
    struct counting *counting = read_counts(thread, true, now);
    for (uint32_t i = 0; counting && i < mp_events.count; i++)
        if (are_comparable(&now[i], &resume_at[i]))
            counting->own[i] += now[i].count - resume_at[i].count;
}

const struct mp_meter *mp_event_meter(void)
{
    static struct mp_meter meter = {0, pause_counting, enter, leave, resume_counting};
    meter.frame_size =
        sizeof(struct frame_counts) + 2 * sizeof(struct mp_event_reading) * mp_events.count;
    return &meter;
}

void mp_clear_cell_events(struct mp_cell *cell)
{
    struct mp_cell_event *events = mp_at(cell->events);
    for (uint32_t i = 0; cell->events && i < mp_events.count; i++) {
        events[i].missed = 0;
        mp_histogram_clear(&events[i].values);
    }
}
