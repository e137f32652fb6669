#include "nonlocal/nonlocal.h"

#include "features/locks/conditions.h"
#include "features/locks/holds.h"
#include "features/locks/user_locks.h"
#include "loader/object.h"
#include "nonlocal/stub_modes.h"
#include "probe/passing.h"
#include "probe/stacks.h"
#include "runtime/return_stubs.h"

#include <unwind.h>

enum {
    /* An open call less than this above a frame is taken to be on the same stack. */
    NEARBY = 16 * 1024,
    /* Open calls on other stacks, such as a signal handler's, that a jump looks past. */
    MOST_ELSEWHERE = 64,
};

static bool has_begun(const struct mp_frame *frame)
{
    return frame->start || frame->flags & MP_FRAME_UNCLOCKED;
}

static void leave_top(struct mp_thread *thread, uint64_t end)
{
    struct mp_frame *frame = mp_at(thread->top);
    /* A region that is not ended has no length. */
    if (!has_begun(frame) || mp_role_of_frame(frame) == MP_ROLE_REGION) {
        mp_drop_calls_above(thread, mp_at(frame->up));
        return;
    }
    mp_adopt_frames(thread, frame);
    thread->left_start = frame->start ? frame->start : frame->since;
    thread->left_slot = frame->slot;
    if (mp_role_takes_lock(mp_role_of_frame(frame))) {
        mp_give_up_user_lock(frame);
        mp_leave_acquisition(frame, frame->slot, 0, end, NULL, false, false);
    } else {
        mp_close_general(frame, end, NULL);
    }
}

void mp_leave_top_call(void)
{
    struct mp_thread *thread = mp_self.thread;
    uint64_t end = mp_now_ordered();
    uintptr_t slot = ((const struct mp_frame *)mp_at(thread->top))->slot;
    while (mp_thread_is_registered() && ((const struct mp_frame *)mp_at(thread->top))->slot == slot)
        leave_top(thread, end);
}

bool mp_top_call_is_from(uintptr_t caller)
{
    const struct mp_frame *top = mp_thread_is_registered() ? mp_at(mp_self.thread->top) : NULL;
    return top && has_begun(top) && mp_caller_of(mp_at(top->cell)) == caller;
}

/* The frame of a stub or a wrapper, as an unwinder has come to it. */
struct unwound {
    uint32_t stub; /* 0 for a wrapper */
    uintptr_t sp;  /* while its function runs */
    bool by_libgcc;
};

static struct mp_frame *call_of(struct unwound unwound)
{
    uintptr_t sp = unwound.sp;
    for (struct mp_frame *frame = mp_at(mp_self.thread->top); frame->up; frame = mp_at(frame->up)) {
        if (unwound.stub ? frame->slot == sp - sizeof sp : mp_is_wrapper_at(frame, sp))
            return frame;
        if (frame->slot - sp < NEARBY)
            break;
    }
    return NULL;
}

/*
 * _Unwind_GetCFA() would have to be that of the unwinder at work, which may be linked in and
 * hidden. So its context is read as each known one, until it shows a frame of ours.
 */
static bool read_context(const uintptr_t *context, struct unwound *unwound)
{
    static const struct {
        uint8_t sp, pc;
    } layouts[] = {MP_ARCH_UNWIND_CONTEXTS};
    for (size_t i = 0; i < MP_COUNT(layouts); i++) {
        uintptr_t pc = mp_arch_strip_address(context[layouts[i].pc]);
        /* Around a stub the stack pointer may be a little off. */
        *unwound = (struct unwound){mp_stub_of_frame(pc), context[layouts[i].sp] & -sizeof pc,
                                    i == MP_COUNT(layouts) - 1};
        if (unwound->stub || mp_is_own_code(pc))
            return true;
    }
    return false;
}

int mp_personality(int version, int actions, uint64_t class, void *exception, void *context)
{
    (void)version, (void)class, (void)exception;
    struct unwound unwound;
    if (!read_context(context, &unwound))
        return _URC_CONTINUE_UNWIND;
    if (actions & _UA_SEARCH_PHASE && unwound.stub)
        mp_fit_stub_to_unwinder(unwound.stub, unwound.by_libgcc);
    if (actions & _UA_CLEANUP_PHASE && unwound.stub && !unwound.by_libgcc)
        mp_restore_return_address(unwound.sp);
    struct mp_frame *frame =
        actions & _UA_CLEANUP_PHASE && mp_thread_is_registered() ? call_of(unwound) : NULL;
    if (frame) {
        mp_drop_calls_above(mp_self.thread, frame);
        mp_leave_top_call();
        /* A condition wait takes its mutex back before it is cancelled. */
        mp_resume_latest_hold();
    }
    return _URC_CONTINUE_UNWIND;
}

void mp_leave_calls_below(uintptr_t target)
{
    struct mp_thread *thread = mp_self.thread;
    uint64_t end = mp_now_ordered();
    if (!mp_is_on_own_stack(thread, target))
        return;
    const struct mp_frame *frame = mp_at(thread->top);
    for (int i = 0; frame->up && !mp_is_on_own_stack(thread, frame->slot); i++) {
        if (i == MOST_ELSEWHERE)
            return;
        frame = mp_at(frame->up);
    }
    /* Coroutines switch by longjmp too, and their calls go on later. */
    if (frame->slot >= target || !mp_is_enclosing_frame(thread, target))
        return;
    while (mp_thread_is_registered() && frame->slot < target) {
        const struct mp_frame *parent = mp_at(frame->up);
        if (mp_is_on_own_stack(thread, frame->slot)) {
            mp_drop_calls_above(thread, frame);
            mp_discount_since(thread, end);
            leave_top(thread, mp_resumed_after(end));
        }
        frame = parent;
    }
}
