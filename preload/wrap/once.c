/* pthread_once() and call_once(). Only the calls that wait for another thread's are recorded. */
#include "features/locks/glibc_locks.h"
#include "features/locks/holds.h"
#include "profile/recorded.h"
#include "wrap/wrapper.h"

#include <threads.h>

enum { RUNNER_BITS = 6 };

typedef int once_function(void *control, void (*routine)(void));

/* By hash of the control word: who runs its routine, or did so last. */
static struct runner {
    uintptr_t control, caller;
} runners[1 << RUNNER_BITS];

struct mp_once_call {
    void (*routine)(void);
    uintptr_t control, caller, slot;
    struct mp_frame *frame; /* NULL if the word looked free */
    uint64_t start;
    bool has_run;
};

static struct runner *runner_of(uintptr_t control)
{
    return &runners[mp_hash_word(control, RUNNER_BITS)];
}

static void blame_runner(const struct mp_once_call *call, uint64_t ticks)
{
    struct runner *runner = runner_of(call->control);
    struct mp_held held = {.caller = runner->caller};
    bool is_known = mp_load_acquire(&runner->control) == call->control;
    mp_blame_afterwards(mp_find_lock(call->control), is_known ? mp_holder_of(&held) : 0,
                        MP_MIN(ticks, mp_recorded_since_reset(mp_state, mp_now())));
}

static void end_wait(const struct mp_once_call *call)
{
    uint64_t ticks = mp_now_ordered() - call->start;
    bool has_waited = call->frame || ticks > mp_ticks_of_ns(MP_SURELY_WAITED_NS);
    mp_leave(call->frame, call->slot, 0);
    if (!has_waited || mp_is_off(MP_PROBE_once_wait) || !mp_image_is_recording())
        return;
    if (!call->frame)
        mp_record_past_wait(MP_PROBE_once_wait, call->control, call->caller, ticks);
    blame_runner(call, ticks);
}

/* Two threads may both find the word free, and only this shows which of them got it. */
static void run_routine(void)
{
    struct mp_once_call *call = mp_self.once;
    call->has_run = true;
    /* The routine that it has waited for threw, or its thread ended. */
    if (call->frame)
        end_wait(call);
    runner_of(call->control)->caller = call->caller;
    mp_store_release(&runner_of(call->control)->control, call->control);
    call->routine();
}

MP_MEASURING int follow_once(void *control, void (*routine)(void), once_function *next,
                             uintptr_t caller)
{
    MP_WATCH_UNWINDING();
    struct mp_once_call call = {.routine = routine,
                                .control = (uintptr_t)control & MP_DETAIL_VALUE_MASK,
                                .caller = caller,
                                .slot = MP_SLOT()};
    struct mp_once_call *outer = mp_self.once;
    if (mp_load((const int *)control) & MP_ONCE_RUNNING)
        call.frame =
            mp_enter_general(mp_detail(MP_PROBE_once_wait, call.control) | MP_DETAIL_CONTENDED,
                             caller, call.slot, call.control, MP_ENTER_ALWAYS_TIMED);
    call.start = mp_now();
    mp_self.once = &call;
    int result = next(control, run_routine);
    mp_self.once = outer;
    if (!call.has_run)
        end_wait(&call);
    return result;
}

MP_INLINE int once(void *control, void (*routine)(void), once_function *next, uintptr_t caller)
{
    if (mp_likely(mp_load((const int *)control) & MP_ONCE_DONE) || mp_self.busy ||
        !mp_image.stamp || mp_is_off(MP_PROBE_once_wait))
        return next(control, routine);
    return follow_once(control, routine, next, caller);
}

MP_EXPORT int pthread_once(pthread_once_t *control, void (*routine)(void))
{
    return once(control, routine, mp_next_for(MP_PROBE_pthread_once, MP_CALLER()), MP_CALLER());
}

MP_EXPORT void call_once(once_flag *control, void (*routine)(void))
{
    once(control, routine, mp_next_for(MP_PROBE_call_once, MP_CALLER()), MP_CALLER());
}
