/*
 * Both figures are sums, so a call is only charged with what does not fit in the rest of the time
 * that the thread has been off the CPU since an earlier reading. Reading takes some 30 us, and
 * among threads a helper, so it is done after long waits, and between them only once that has
 * fallen short.
 */
#include "features/slow/waits.h"

#include "base/sys.h"
#include "base/text.h"
#include "features/locks/older_holds.h"
#include "features/slow/cgroup.h"
#include "features/slow/elapsed.h"
#include "features/slow/ring.h"
#include "probe/overhead.h"
#include "runtime/clock.h"
#include "runtime/helper.h"
#include "runtime/registry.h"
#include "runtime/settings.h"
#include "runtime/storage.h"

enum {
    KEPT = 4,
    WORTH_READING_NS = 1000 * 1000,
    WORTH_A_HELPER_NS = 4 * 1000 * 1000,
    ALWAYS_WORTH_IT_NS = 32 * 1000 * 1000,
    FOLLOW_UPS = 256,
    FOLLOW_FOR_NS = 1000 * 1000 * 1000,
    /* Readings may take this share of the time, and of the waits that they explain. */
    ONE_PART_IN = 500,
    ONE_PART_OF_WAIT_IN = 32,
    SAVINGS_NS = 500 * 1000 * 1000,
    NOTED_FROM_ONE_PART_IN = 100,
};

struct reading {
    uint64_t tick;                  /* when it was complete, or 0 */
    uint64_t off_before, off_after; /* the clock less the thread's CPU time, in ns */
    uint64_t queued_ns, throttled_ns;
    uint32_t cgroup; /* as from mp_read_throttling() */
    bool has_queued;
};

struct waits {
    struct reading kept[KEPT];
    uint32_t taken, follow_ups;
    bool throttled;             /* between the last two readings */
    struct mp_cgroup_room room; /* a signal stack may have none */
};

struct request {
    struct reading *reading;
    struct mp_cgroup_room *room;
    uint32_t tid;
};

/* A forked child keeps its parent's, of which the cgroup's part is still of use. */
static struct {
    struct reading reading;
    uint32_t pid, tid;
    bool helper_is_ready;
} origin;

static long read_files(void *context)
{
    const struct request *request = context;
    struct reading *reading = request->reading;
    struct mp_cgroup_room *room = request->room;
    mp_format(room->path, sizeof room->path, "/proc/self/task/%u/schedstat", request->tid);
    mp_sys_read_file(room->path, room->text, sizeof room->text);
    /* Time on the CPU, time on the queue, and turns. A kernel that does not count gives zeros. */
    uint64_t ignored, turns = 0;
    const char *at = mp_parse_number(room->text, 10, &ignored);
    at = at && *at ? mp_parse_number(at + 1, 10, &reading->queued_ns) : NULL;
    reading->has_queued = at && *at && mp_parse_number(at + 1, 10, &turns) && turns;
    reading->cgroup = mp_read_throttling(room, &reading->throttled_ns);
    return 0;
}

static uint64_t time_off(uint64_t tick, uint64_t cpu_ns)
{
    return mp_ns_of_ticks(tick - mp_state->start_tick) - cpu_ns;
}

static bool take_reading(struct request *request, bool with_helper)
{
    struct reading *reading = request->reading;
    uint64_t began = mp_now(), cpu_before = mp_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!cpu_before ||
        (with_helper ? mp_run_with_own_descriptors(read_files, request) : read_files(request)))
        return false;
    uint64_t cpu_after = mp_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    reading->tick = mp_now();
    reading->off_before = time_off(began, cpu_before);
    reading->off_after = time_off(reading->tick, cpu_after);
    return true;
}

static __attribute__((noinline)) void read_origin(void)
{
    struct mp_cgroup_room room;
    origin.pid = mp_state->pid;
    origin.tid = mp_sys(SYS_gettid, 0);
    if (!take_reading(&(struct request){&origin.reading, &room, origin.tid}, false))
        mp_zero(&origin.reading, sizeof origin.reading);
    /* Under a filter it takes a fork, which is cheap only now, and only a quota is worth that. */
    origin.helper_is_ready =
        !mp_is_under_filter() || (origin.reading.cgroup && mp_prepare_own_descriptors());
}

void mp_start_waits(void)
{
    if (!origin.pid || mp_is_first_image())
        read_origin();
}

bool mp_is_first_image(void)
{
    return origin.pid == mp_state->pid;
}

static uint64_t throttled_between(const struct reading *before, const struct reading *after)
{
    return before->cgroup == after->cgroup ? mp_excess(after->throttled_ns, before->throttled_ns)
                                           : 0;
}

static void note_throttling(const struct reading *now)
{
    uint64_t age_ns = mp_ns_between(origin.reading.tick, now->tick);
    if (mp_is_first_image() &&
        throttled_between(&origin.reading, now) > age_ns / NOTED_FROM_ONE_PART_IN)
        mp_store(&mp_state->slow.throttled, 1);
}

void mp_finish_waits(void)
{
    static struct mp_cgroup_room room;
    if (!mp_is_first_image() || !origin.reading.cgroup)
        return;
    struct reading now = {.tick = mp_now()};
    now.cgroup = mp_read_throttling(&room, &now.throttled_ns);
    note_throttling(&now);
}

/* What a thread is compared with until it has readings of its own. */
static struct reading first_reading(const struct mp_thread *thread)
{
    struct reading first = origin.reading;
    if (mp_is_first_image() && thread->tid == origin.tid)
        return first;
    /* It has been off the CPU for no longer than the image has run, if it began in that. */
    first.queued_ns = first.off_before = 0;
    if (!mp_is_first_image() || mp_settings.attached || thread->tid == mp_state->pid)
        first.tick = 0;
    return first;
}

static struct reading reading_before(const struct mp_thread *thread, const struct waits *waits,
                                     uint64_t tick)
{
    struct reading found = first_reading(thread);
    for (const struct reading *at = waits->kept; at < waits->kept + KEPT; at++)
        if (at->tick > found.tick && at->tick <= tick)
            found = *at;
    return found;
}

static bool has_savings(void)
{
    return mp_load(&mp_state->slow.waits_paid_at) < mp_now() + mp_ticks_of_ns(SAVINGS_NS);
}

/* `earned` is in ticks. Returns NULL if it may not be read now, or cannot be. */
static const struct reading *read_and_keep(struct mp_thread *thread, struct waits *waits,
                                           bool may_use_helper, uint64_t earned)
{
    uint64_t began = mp_now();
    bool alone = mp_is_single_threaded();
    struct reading now, last = reading_before(thread, waits, began);
    bool taken = (alone || (may_use_helper && origin.helper_is_ready)) &&
                 take_reading(&(struct request){&now, &waits->room, thread->tid}, !alone);
    uint64_t *paid_at = &mp_state->slow.waits_paid_at;
    mp_store(paid_at,
             MP_MAX(mp_load(paid_at), began) + mp_excess(mp_now() - began, earned) * ONE_PART_IN);
    if (!taken) {
        waits->follow_ups = 0;
        return NULL;
    }
    note_throttling(&now);
    waits->throttled = throttled_between(&last, &now) || now.cgroup != last.cgroup;
    if (waits->throttled)
        waits->follow_ups = FOLLOW_UPS;
    struct reading *kept = &waits->kept[waits->taken++ % KEPT];
    *kept = now;
    return kept;
}

static void place_wait(struct waits *waits, const struct reading *before, const struct reading *now,
                       struct mp_slow_call *call)
{
    struct mp_cause *cause = &call->cause;
    uint64_t half = mp_ns_of_ticks(mp_excess(call->duration, call->slack)) / 2;
    uint64_t off = mp_ns_of_ticks(cause->off_cpu);
    uint64_t outside =
        before->tick ? mp_excess(now->off_after - before->off_before, off) : UINT64_MAX;
    uint64_t most = now->has_queued ? mp_excess(now->queued_ns, before->queued_ns) : UINT64_MAX;
    uint64_t least = now->has_queued && before->has_queued ? mp_excess(most, outside) : 0;
    if (cause->kind != MP_CAUSE_PREEMPTED) {
        cause->queued = MP_MIN(mp_ticks_of_ns(least), cause->off_cpu);
        if (least >= half)
            cause->kind = MP_CAUSE_QUEUED;
        else if (mp_excess(off, most) >= half && cause->kind == MP_CAUSE_SWITCHED)
            cause->kind = MP_CAUSE_BLOCKED;
        else if (now->has_queued && most >= half)
            waits->follow_ups = FOLLOW_UPS;
    }
    if ((cause->kind == MP_CAUSE_PREEMPTED || cause->kind == MP_CAUSE_QUEUED) && outside < half &&
        throttled_between(before, now) >= half + outside)
        cause->throttled = true;
}

static bool is_worth_a_helper(const struct mp_thread *thread, const struct mp_slow_call *call)
{
    enum mp_role role = mp_role_of(mp_detail_probe(((struct mp_cell *)mp_at(call->cell))->detail));
    return call->cause.off_cpu >= mp_ticks_of_ns(WORTH_A_HELPER_NS) && role != MP_ROLE_WAIT &&
           role != MP_ROLE_SLEEP && !mp_holds_any_lock(thread) &&
           (call->cause.kind != MP_CAUSE_PREEMPTED || origin.reading.cgroup);
}

void mp_explain_wait(struct mp_thread *thread, struct mp_slow_call *call)
{
    uint64_t off_ns = mp_ns_of_ticks(call->cause.off_cpu);
    if (!mp_cause_is_switch(call->cause.kind) || off_ns < WORTH_READING_NS ||
        (off_ns < ALWAYS_WORTH_IT_NS && !has_savings()))
        return;
    struct waits *waits = mp_ensure(&thread->slow.waits, sizeof *waits, NULL);
    if (!waits)
        return;
    struct reading before = reading_before(thread, waits, call->start);
    const struct reading *now = read_and_keep(thread, waits, is_worth_a_helper(thread, call),
                                              call->cause.off_cpu / ONE_PART_OF_WAIT_IN);
    if (now)
        place_wait(waits, &before, now, call);
}

static const struct reading *newest(const struct waits *waits)
{
    return &waits->kept[(waits->taken - 1) % KEPT];
}

bool mp_is_following_up(const struct mp_thread *thread, uint64_t now)
{
    const struct waits *waits = mp_at(thread->slow.waits);
    return thread->slow.waits && waits->follow_ups &&
           now < newest(waits)->tick + mp_ticks_of_ns(FOLLOW_FOR_NS);
}

bool mp_wants_follow_up(const struct mp_thread *thread, const struct mp_usage *now)
{
    const struct waits *waits = mp_at(thread->slow.waits);
    if (!thread->slow.waits || !waits->follow_ups)
        return false;
    return (int64_t)(time_off(now->cpu_tick, now->cpu_ns) - newest(waits)->off_before) >
               WORTH_READING_NS &&
           has_savings();
}

void mp_follow_up(struct mp_thread *thread)
{
    struct waits *waits = mp_at(thread->slow.waits);
    waits->follow_ups -= waits->follow_ups != 0;
    /* Where CPUs are short, so that threads queue, a helper would have to queue as well. */
    read_and_keep(thread, waits, newest(waits)->cgroup != 0, 0);
}

void mp_clear_waits(struct mp_thread *thread)
{
    if (thread->slow.waits)
        mp_zero(mp_at(thread->slow.waits), offsetof(struct waits, room));
}
