#include "probe/probe.h"

#include "loader/object.h"
#include "probe/crossing.h"
#include "probe/joining.h"
#include "probe/sampling.h"
#include "probe/stacks.h"
#include "probe/threads.h"
#include "probe/timeline.h"
#include "runtime/next.h"
#include "runtime/registry.h"
#include "runtime/return_stubs.h"
#include "runtime/storage.h"

enum {
    /* An open call lower than this below a new one is taken to be on another stack. */
    SAME_STACK = 64 * 1024,
    /* A call that has lasted this long is worth a system call, to be sure that it has been left. */
    WORTH_ASKING_NS = 20 * 1000,
};

/* Their time stays in the self time of the call around them, whose row therefore says so. */
static void add_untimed_inner(const struct mp_frame *parent, uint64_t calls)
{
    if (calls && parent->start && !(parent->flags & MP_FRAME_SKIPPED))
        mp_local_add(&((struct mp_cell *)mp_at(parent->cell))->untimed_inner, calls);
}

static void drop_top(struct mp_thread *thread)
{
    struct mp_frame *frame = mp_at(thread->top);
    MP_EACH_FEATURE (feature, drop_call)
        feature->drop_call(frame);
    mp_settle_overhead(frame);
    mp_pop_frame(thread, frame);
    mp_sampling_follow(thread);
}

void mp_drop_calls_above(struct mp_thread *thread, const struct mp_frame *frame)
{
    uint64_t dropped = 0;
    for (; ((const struct mp_frame *)mp_at(thread->top))->depth > frame->depth; dropped++)
        drop_top(thread);
    add_untimed_inner(frame, dropped);
}

bool mp_is_wrapper_at(const struct mp_frame *frame, uintptr_t sp)
{
    return frame->cell && frame->slot - sp < MP_LARGEST_WRAPPER_FRAME &&
           mp_has_wrapper(mp_probe_of_frame(frame));
}

static bool is_only_interrupted(const struct mp_frame *frame)
{
    return frame->start && mp_now() > frame->start + mp_ticks_of_ns(WORTH_ASKING_NS) &&
           mp_is_on_signal_stack_without(frame->slot);
}

/* A call cannot be inside one that is deeper in the same stack: longjmp has left that one. */
static struct mp_frame *parent_of(struct mp_thread *thread, uintptr_t slot, bool tail)
{
    struct mp_frame *parent = mp_at(thread->top);
    while (!(parent->slot > slot || (parent->slot == slot && tail) ||
             (parent->slot && parent->depth < MP_MOST_NESTED &&
              (slot - parent->slot > SAME_STACK || is_only_interrupted(parent)))))
        parent = mp_at(parent->up);
    if (mp_unlikely(parent != mp_at(thread->top)))
        mp_drop_calls_above(thread, parent);
    return parent;
}

static mp_ref frame_below(struct mp_thread *thread, struct mp_frame *parent)
{
    if (parent->down)
        return parent->down;
    if (parent->depth >= MP_MOST_NESTED) {
        mp_pass_limit(MP_LIMIT_NESTED);
        return 0;
    }
    struct mp_frame *frame =
        mp_allocate_own(thread, sizeof *frame + (mp_meter ? mp_meter->frame_size : 0));
    if (!frame)
        return 0;
    frame->up = mp_ref_of(parent);
    frame->depth = parent->depth + 1;
    mp_ref none = 0;
    mp_compare_exchange(&parent->down, &none, mp_ref_of(frame));
    return parent->down;
}

/* The return address is measure.so's own if a stub, a wrapper or a hook stands in between. */
static struct mp_origin origin_of(struct mp_call call, const struct mp_frame *parent)
{
    uintptr_t caller = mp_real_caller(call.caller);
    if (!mp_is_own_code(caller) || mp_detail_probe(call.detail) == MP_PROBE_CALIBRATION)
        return (struct mp_origin){.key = call.caller, .caller = caller};
    if (!mp_is_wrapper_at(parent, call.slot)) {
        caller = mp_program_caller(caller);
        return (struct mp_origin){.key = caller ? caller : call.caller, .caller = caller};
    }
    /* The wrapper's function has ended by jumping to this one. */
    const struct mp_cell *cell = mp_at(parent->cell);
    uint32_t probe = mp_detail_probe(cell->detail);
    caller = mp_next[probe] ? mp_next_entry(probe) + 1 : mp_caller_of(cell);
    return (struct mp_origin){.key = call.caller, .caller = caller};
}

static struct mp_cell *cell_of(struct mp_thread *thread, struct mp_call call,
                               const struct mp_frame *parent)
{
    bool deep = mp_state->depth > 1;
    struct mp_cell *cell = deep ? NULL : mp_cached_cell(thread, call.caller, call.detail);
    if (cell && mp_has_present_rate(thread, cell))
        return cell;
    struct mp_origin origin = origin_of(call, parent);
    return deep ? mp_find_deep_cell(thread, origin, call.detail)
                : mp_find_cell(thread, &origin, call.detail);
}

/* The calling thread, or NULL. A call that has none to count it is counted here. */
static struct mp_thread *thread_for(uint32_t probe)
{
    if (mp_likely(mp_thread_is_registered())) {
        mp_notice_changes(mp_self.thread);
        return mp_self.thread;
    }
    if (!mp_image_is_recording() || mp_is_off(probe))
        return NULL;
    struct mp_thread *thread = mp_register_thread();
    if (!thread)
        mp_fetch_add(&mp_function_of(probe)->calls_without_cell, 1);
    return thread;
}

void mp_count_call(struct mp_call call)
{
    uint32_t probe = mp_detail_probe(call.detail);
    struct mp_thread *thread = thread_for(probe);
    if (!thread)
        return;
    add_untimed_inner(mp_at(thread->top), 1);
    struct mp_cell *cell = cell_of(thread, call, mp_at(thread->top));
    if (cell)
        mp_local_add(&cell->count, 1);
    else
        mp_fetch_add(&mp_function_of(probe)->calls_without_cell, 1);
}

static bool allocates_or_frees(uint32_t probe)
{
    return mp_role_of(probe) == MP_ROLE_ALLOC || mp_role_of(probe) == MP_ROLE_FREE;
}

static bool is_forwarded(struct mp_call call, const struct mp_frame *parent)
{
    return parent->cell && allocates_or_frees(mp_detail_probe(call.detail)) &&
           mp_role_of_frame(parent) == mp_role_of(mp_detail_probe(call.detail));
}

static void start_general(struct mp_thread *thread, struct mp_frame *frame, uint64_t paused,
                          const struct mp_event_reading *before)
{
    uint64_t now = mp_now();
    if (now >= thread->timer_due)
        now = mp_run_timers(frame, now);
    if (mp_meter && !(frame->flags & MP_FRAME_SKIPPED)) {
        mp_meter->enter(thread, frame, paused ? mp_resumed_after(paused) : 0, before);
        now = mp_now();
    }
    frame->start = now;
}

struct mp_frame *mp_enter_general(uint64_t detail, uintptr_t caller, uintptr_t slot,
                                  uint64_t argument, unsigned options)
{
    struct mp_call call = {detail, caller, slot, argument};
    uint32_t probe = mp_detail_probe(detail);
    struct mp_thread *thread = thread_for(probe);
    if (!thread)
        return NULL;
    struct mp_frame *parent = parent_of(thread, slot, options & MP_ENTER_TAIL);
    bool may_recurse = mp_function_of(probe)->may_recurse;
    bool timed = options & MP_ENTER_ALWAYS_TIMED || mp_sampling_chooses(thread, probe);
    bool clocked = timed || mp_needs_children_clocked(parent);
    if (!timed && !may_recurse)
        mp_local_add(&thread->skipped[probe], 1);
    if (!clocked && !may_recurse)
        return NULL;

    /*
     * Unwinding, reading counters and making a cell take long enough to distort a call or a hold.
     */
    bool slow = mp_meter || mp_state->depth > 1 || !mp_cached_cell(thread, caller, detail);
    uint64_t began = slow ? mp_now() : 0;
    struct mp_event_reading before[MP_MAX_EVENTS];
    bool pauses = mp_meter && parent->depth;
    if (pauses && timed)
        mp_meter->pause(thread, before);
    struct mp_cell *cell = cell_of(thread, call, parent);
    if (!cell) {
        mp_fetch_add(&mp_function_of(probe)->calls_without_cell, timed || may_recurse);
        add_untimed_inner(parent, 1);
        return NULL;
    }
    cell->forwarded += is_forwarded(call, parent) ? 1 : -1;
    if (timed || may_recurse)
        mp_local_add(timed ? &cell->count : &cell->skipped, 1);
    mp_ref ref = frame_below(thread, parent);
    if (!ref) {
        add_untimed_inner(parent, 1);
        return NULL;
    }
    uint32_t flags =
        (mp_load(&mp_image.inline_stamp) ? 0 : MP_FRAME_GENERAL) | (timed ? 0 : MP_FRAME_SKIPPED);
    struct mp_frame *frame = mp_push_frame(thread, ref, cell, call, flags);
    if (may_recurse)
        mp_mark_recursion(frame, cell);
    mp_sampling_follow(thread);
    if (began)
        began = mp_discount_since(thread, began);
    if (options & MP_ENTER_MAY_JOIN && mp_may_join(parent, slot))
        mp_join(thread, frame, parent);
    else if (clocked)
        start_general(thread, frame, pauses ? began : 0, before);
    if (options & MP_ENTER_MAY_JOIN && cell->forwards && clocked)
        frame->flags |= MP_FRAME_FORWARDS;
    return frame;
}

uint64_t mp_add_time_general(struct mp_cell *cell, uint64_t duration, uint64_t start, uint64_t end,
                             uint64_t argument)
{
    struct mp_thread *thread = mp_self.thread;
    /* `ctl reset` has come as the call ended, which goes with the rest of its cell. */
    if (cell->epoch != mp_load(&mp_state->epoch))
        return end;
    if (end >= cell->interval_end)
        mp_timeline_advance(cell, end);
    mp_raise_to(&cell->recent_max, duration);
    mp_histogram_add(thread, &cell->time, duration);
    struct mp_record call = {start, end - start, argument, mp_ref_of(cell), 0};
    uint64_t ceiling = UINT64_MAX;
    MP_EACH_FEATURE (feature, long_call) {
        uint64_t wanted_above = feature->long_call(thread, &call, duration);
        ceiling = MP_MIN(ceiling, wanted_above);
    }
    cell->ceiling = MP_MIN(cell->recent_max, ceiling);
    /* A new bucket may have meant growing the state, which is not the enclosing call's doing. */
    mp_discount_since(thread, end);
    return mp_resumed_after(end);
}

static struct mp_cost cost_of(const struct mp_frame *frame)
{
    uint32_t probe = mp_probe_of_frame(frame);
    struct mp_cost cost = mp_state->costs[mp_cost_kind_of(probe, mp_role_of(probe))];
    cost.whole += mp_state->costs[MP_COST_GENERAL].whole;
    if (frame->flags & MP_FRAME_JOINED)
        cost.whole = 0;
    return cost;
}

static void close_frame(struct mp_thread *thread, struct mp_frame *frame, uint64_t end,
                        const uint64_t *result)
{
    const struct mp_ended_call call = {mp_probe_of_frame(frame), result};
    bool crossed = mp_load_acquire(&frame->flags) & MP_FRAME_CROSSED;
    if (mp_unlikely(crossed))
        mp_carry_over_reset(thread, frame);
    uint64_t overhead = mp_settle_overhead(frame);
    /* A call that this one jumped to has ended with it, and has been recorded since. */
    if (overhead)
        end = mp_resumed_after(end);
    /* Not passed on to the enclosing call, which has crossed the same switches. */
    if (mp_unlikely(crossed))
        overhead += mp_unrecorded_part(frame, end);
    uint64_t duration =
        frame->start && end > frame->start + overhead ? end - frame->start - overhead : 0;
    struct mp_cost cost = cost_of(frame);
    uint64_t probes = thread->books.probes - frame->books.probes + cost.inside;
    mp_close_recursion(frame, duration, probes);
    if (frame->flags & MP_FRAME_SKIPPED) {
        if (frame->start) {
            thread->books.accounted = frame->books.accounted + duration;
            thread->books.accounted_probes = frame->books.accounted_probes + probes;
            thread->books.probes += cost.whole;
        }
        mp_pop_frame(thread, frame);
    } else {
        if (overhead)
            mp_log_overhead_inside(thread, overhead);
        mp_close_timed(thread, frame, end, overhead, cost);
    }
    mp_sampling_follow(thread);
    bool took_time = false;
    MP_EACH_FEATURE (feature, after_call)
        took_time |= feature->after_call(thread, &call);
    if (took_time)
        mp_discount_since(thread, end);
}

static __attribute__((noinline)) void close_metered(struct mp_thread *thread,
                                                    struct mp_frame *frame, uint64_t end,
                                                    const uint64_t *result)
{
    struct mp_event_reading resume_at[MP_MAX_EVENTS];
    bool nested = mp_meter->leave(thread, frame, resume_at);
    close_frame(thread, frame, end, result);
    if (nested)
        mp_meter->resume(thread, resume_at);
    mp_discount_since(thread, end);
}

void mp_close_general(struct mp_frame *frame, uint64_t end, const uint64_t *result)
{
    if (mp_meter && !(frame->flags & MP_FRAME_SKIPPED))
        close_metered(mp_self.thread, frame, end, result);
    else
        close_frame(mp_self.thread, frame, end, result);
}

void mp_leave_general(struct mp_frame *frame, uintptr_t slot, uint64_t end, uint64_t result)
{
    if (mp_own_open_frame(frame, slot))
        mp_close_general(frame, end, &result);
}

bool mp_own_open_frame(struct mp_frame *frame, uintptr_t slot)
{
    if (!frame || !mp_thread_is_registered())
        return false;
    /* By address alone until it is found: after a fork it is in a mapping that has gone. */
    const struct mp_frame *at = mp_at(mp_self.thread->top);
    while (at != frame && at->up)
        at = mp_at(at->up);
    if (at != frame || frame->slot != slot)
        return false;
    mp_drop_calls_above(mp_self.thread, frame);
    return true;
}
