/* The general path, as a call begins. */
#include "probe/probe.h"

#include "loader/object.h"
#include "probe/joining.h"
#include "probe/passing.h"
#include "probe/sampling.h"
#include "probe/stacks.h"
#include "probe/threads.h"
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

/* The probe of the wrapper that a call comes straight out of, or MP_NO_PROBE. */
static uint32_t wrapper_around(uintptr_t slot, const struct mp_frame *parent)
{
    if (mp_is_inside_passing(slot, parent)) {
        /* If an exception has left that call, the stack holds something else by now. */
        const struct mp_passing *passing = (const struct mp_passing *)mp_self.passing;
        bool is_near = mp_self.passing - slot < MP_LARGEST_WRAPPER_FRAME;
        return is_near && mp_has_wrapper(passing->probe) ? passing->probe : MP_NO_PROBE;
    }
    return mp_is_wrapper_at(parent, slot) ? mp_probe_of_frame(parent) : MP_NO_PROBE;
}

/* The return address is measure.so's own if a stub, a wrapper or a hook stands in between. */
static struct mp_origin origin_of(struct mp_call call, const struct mp_frame *parent)
{
    uintptr_t caller = mp_real_caller(call.caller);
    if (!mp_is_own_code(caller) || mp_detail_probe(call.detail) == MP_PROBE_CALIBRATION)
        return (struct mp_origin){.key = call.caller, .caller = caller};
    uint32_t probe = wrapper_around(call.slot, parent);
    /* The wrapper's function has ended by jumping to this one. */
    if (probe != MP_NO_PROBE && mp_next[probe])
        return (struct mp_origin){.key = call.caller, .caller = mp_next_entry(probe) + 1};
    if (probe != MP_NO_PROBE && !mp_is_inside_passing(call.slot, parent))
        return (struct mp_origin){.key = call.caller, .caller = mp_caller_of(mp_at(parent->cell))};
    caller = mp_program_caller(caller);
    return (struct mp_origin){.key = caller ? caller : call.caller, .caller = caller};
}

static struct mp_cell *cell_of(struct mp_thread *thread, struct mp_call call,
                               const struct mp_frame *parent)
{
    bool is_futex_wait = mp_detail_probe(call.detail) == MP_PROBE_futex_wait;
    size_t depth = is_futex_wait ? mp_depth_of_futex_calls() : mp_state->depth;
    struct mp_cell *cell = depth > 1 ? NULL : mp_cached_cell(thread, call.caller, call.detail);
    if (cell)
        return cell;
    struct mp_origin origin = origin_of(call, parent);
    return depth > 1 ? mp_find_deep_cell(thread, origin, call.detail, depth)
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
    cell = cell ? mp_cell_for_unsampled(thread, cell) : NULL;
    if (cell)
        mp_local_add(&cell->count, 1);
    else
        mp_fetch_add(&mp_function_of(probe)->calls_without_cell, 1);
}

static void vote_on_forwarding(struct mp_cell *cell, uintptr_t slot, const struct mp_frame *parent)
{
    enum mp_role role = mp_role_of(mp_detail_probe(cell->detail));
    if (!mp_role_is_allocator(role))
        return;
    uint32_t outer = mp_is_inside_passing(slot, parent) ? wrapper_around(slot, parent)
                     : parent->cell                     ? mp_probe_of_frame(parent)
                                                        : MP_NO_PROBE;
    cell->forwarded += outer != MP_NO_PROBE && mp_role_of(outer) == role ? 1 : -1;
}

static void start_general(struct mp_thread *thread, struct mp_frame *frame, uint64_t paused,
                          const struct mp_event_reading *before)
{
    /*
     * A call that is sampled comes with cold caches, and must not wait for the loads above. It is
     * rare enough to afford that.
     */
    uint64_t now = thread->sampling.is_on ? mp_now_ordered() : mp_now();
    if (now >= thread->timer_due)
        now = mp_run_timers(frame, now);
    if (mp_meter && !(frame->flags & MP_FRAME_SKIPPED)) {
        mp_meter->enter(thread, frame, paused ? mp_resumed_after(paused) : 0, before);
        now = mp_now();
    }
    frame->start = now;
}

static struct mp_choice choose(struct mp_thread *thread, struct mp_cell *cell, unsigned options,
                               bool by_wrapper)
{
    if (!cell || !thread->sampling.is_on)
        return (struct mp_choice){.cell = cell, .timed = true};
    if (options & MP_ENTER_ALWAYS_TIMED)
        return (struct mp_choice){.cell = mp_cell_for_unsampled(thread, cell), .timed = true};
    return mp_choose(thread, cell, by_wrapper);
}

static struct mp_frame *push_clocked(struct mp_thread *thread, mp_ref ref, struct mp_cell *cell,
                                     struct mp_call call, uint32_t flags)
{
    struct mp_frame *parent = mp_at(thread->top);
    if (parent->flags & MP_FRAME_BARE)
        mp_adopt_frames(thread, parent);
    struct mp_frame *frame = mp_push_frame(thread, ref, cell, call, flags);
    if (mp_function_of(mp_detail_probe(call.detail))->may_recurse)
        mp_mark_recursion(frame, cell);
    return frame;
}

struct mp_frame *mp_open_after_the_fact(struct mp_thread *thread, struct mp_call call,
                                        uint32_t flags)
{
    struct mp_frame *parent = parent_of(thread, call.slot, false);
    struct mp_cell *cell = cell_of(thread, call, parent);
    mp_ref ref = cell ? frame_below(thread, parent) : 0;
    return ref ? push_clocked(thread, ref, cell, call, flags) : NULL;
}

/* In its parent's inner time, a clocked call stands for those that had the same chance of it. */
static uint32_t weight_of(struct mp_choice choice, bool clocked_anyway)
{
    if (clocked_anyway || !choice.pace)
        return 1;
    return choice.timed ? choice.cell->sample : 0;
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
    /* Unwinding, reading counters and making a cell take long enough to distort a call or a hold.
     */
    bool is_known = mp_state->depth == 1 && mp_cached_cell(thread, caller, detail);
    uint64_t began = !is_known || mp_meter ? mp_now() : 0;
    struct mp_event_reading before[MP_MAX_EVENTS];
    bool pauses = mp_meter && parent->depth;
    if (pauses && !is_known)
        mp_meter->pause(thread, before);
    bool by_wrapper = !(options & MP_ENTER_NAMED) && probe < MP_THREAD_PACES;
    struct mp_choice choice = choose(thread, cell_of(thread, call, parent), options, by_wrapper);
    if (pauses && is_known && choice.timed)
        mp_meter->pause(thread, before);
    if (!choice.cell)
        mp_fetch_add(&mp_function_of(probe)->calls_without_cell, 1);
    else if (choice.timed)
        mp_local_add(&choice.cell->count, 1);
    mp_ref ref = choice.cell ? frame_below(thread, parent) : 0;
    if (!ref) {
        add_untimed_inner(parent, 1);
        return NULL;
    }
    vote_on_forwarding(choice.cell, slot, parent);
    if (choice.pace && !by_wrapper && mp_is_in_gap(&choice.cell->gap))
        mp_keep_sampled(thread, choice.cell);
    if (began)
        began = mp_discount_since(thread, began);
    bool clocked_anyway = choice.clocked || !mp_gate_is_open(mp_read_pulse());
    if (!choice.timed && !clocked_anyway && !by_wrapper)
        return mp_push_unclocked(thread, ref, choice.cell, call,
                                 parent->slot == slot ? MP_FRAME_TAIL : 0);

    uint32_t flags = (mp_load(&mp_image.inline_stamp) ? 0 : MP_FRAME_GENERAL) |
                     (thread->sampling.is_on ? MP_FRAME_SAMPLED : 0) |
                     (choice.timed ? 0 : MP_FRAME_SKIPPED) |
                     (parent->slot == slot ? MP_FRAME_TAIL : 0);
    struct mp_frame *frame = push_clocked(thread, ref, choice.cell, call, flags);
    frame->pace = mp_ref_of(choice.pace);
    frame->weight = mp_is_inside_passing(slot, parent) ? 0 : weight_of(choice, clocked_anyway);
    /* Otherwise a long call inside it would most likely be passed over, and seem its own time. */
    if (choice.may_be_long && !by_wrapper)
        mp_be_wary(thread);
    if (options & MP_ENTER_MAY_JOIN && mp_may_join(parent, slot)) {
        frame->weight = 1;
        mp_join(thread, frame, parent);
    } else {
        start_general(thread, frame, pauses ? began : 0, before);
    }
    if (options & MP_ENTER_MAY_JOIN && choice.cell->forwards)
        frame->flags |= MP_FRAME_FORWARDS;
    return frame;
}
