/*
 * Wrappers for the part of @lock that waits for something other than a lock, or ends such a wait.
 * Waits are timed whatever the sampling: beside a wait the clock costs nothing.
 */
#include "wrap/waits.h"

#include "arch_glibc.h"
#include "features/locks/conditions.h"
#include "features/locks/critical_path.h"
#include "features/locks/glibc_locks.h"
#include "features/locks/holds.h"
#include "features/locks/wakes.h"
#include "features/order/order.h"
#include "wrap/wrapper.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#define CALL_ON(probe, object)                                                             \
    ((struct mp_call){mp_detail(MP_PROBE_##probe, (uintptr_t)(object)), caller, MP_SLOT(), \
                      (uintptr_t)(object)})

MP_INLINE uintptr_t address_of(const void *object)
{
    return (uintptr_t)object & MP_DETAIL_VALUE_MASK;
}

MP_INLINE struct mp_frame *enter_wait(struct mp_call call)
{
    struct mp_frame *frame = mp_enter(call, MP_ENTER_ALWAYS_TIMED);
    mp_start_late(frame);
    return frame;
}

#define WAIT_ON_CONDITION(name, symbol, probe, deadline, parameters, arguments) \
    MP_TWIN(int, name, parameters)                                              \
    {                                                                           \
        MP_WATCH_UNWINDING();                                                   \
        struct mp_sleeper sleeper = {.condition = address_of(object),           \
                                     .mutex = address_of(mutex),                \
                                     .caller = caller,                          \
                                     .until = (deadline)};                      \
        struct mp_call call = CALL_ON(probe, object);                           \
        mp_suspend_hold(sleeper.mutex);                                         \
        struct mp_frame *frame = enter_wait(call);                              \
        mp_fall_asleep(&sleeper, frame);                                        \
        int result = next arguments;                                            \
        mp_wake_up(&sleeper, result);                                           \
        mp_leave(frame, call.slot, result);                                     \
        mp_resume_hold(sleeper.mutex);                                          \
        mp_order_retaken((uintptr_t)mutex, caller);                             \
        return result;                                                          \
    }                                                                           \
    MP_EXPORT_WRAPPER(int, name, symbol, probe, parameters, arguments, MP_MEASURE)

static struct mp_frame *enter_semaphore(struct mp_call call)
{
    return mp_semaphore_is_empty((const void *)call.argument)
               ? mp_enter_contended(call.detail, call.caller, call.slot, call.argument, 0)
               : enter_wait(call);
}

static void leave_semaphore(struct mp_frame *frame, struct mp_call call, int result)
{
    mp_ref cell = mp_leave_acquisition(frame, call.slot, call.caller, mp_now_ordered(),
                                       &(uint64_t){result}, !result, false);
    if (cell && !result)
        mp_note_taken_semaphore(call.argument & MP_DETAIL_VALUE_MASK, call.caller, cell);
}

#define WAIT_ON_SEMAPHORE(name, parameters, arguments)  \
    MP_TWIN(int, name, parameters)                      \
    {                                                   \
        MP_WATCH_UNWINDING();                           \
        struct mp_call call = CALL_ON(name, object);    \
        struct mp_frame *frame = enter_semaphore(call); \
        int result = next arguments;                    \
        leave_semaphore(frame, call, result);           \
        return result;                                  \
    }                                                   \
    MP_WRAPPER(int, name, parameters, arguments, MP_MEASURE)

/* `before` and `after` are statements, which run whether or not the call is timed. */
#define WAKE(name, symbol, probe, before, after)                                      \
    MP_TWIN(int, name, (void *object))                                                \
    {                                                                                 \
        before;                                                                       \
        MP_TIME_CALL(int result =, probe, 0, object, 0, (object));                    \
        after;                                                                        \
        return result;                                                                \
    }                                                                                 \
    MP_PASSING_TWIN(int, name, (void *object))                                        \
    {                                                                                 \
        struct mp_passing passing;                                                    \
        if (!mp_begin_passing(&passing, MP_PROBE_##probe, (uintptr_t)object, caller)) \
            return measure_##name(object, next, caller);                              \
        before;                                                                       \
        int result = next(object);                                                    \
        if (mp_end_passing(&passing, MP_PROBE_##probe))                               \
            mp_leave_passed(&passing, 0, result);                                     \
        after;                                                                        \
        return result;                                                                \
    }                                                                                 \
    MP_EXPORT_WRAPPER(int, name, symbol, probe, (void *object), (object), MP_PASS_OR_MEASURE)

#define CONDITION(prefix, tag, wait, timedwait, signal, broadcast)                      \
    WAIT_ON_CONDITION(prefix##wait, tag #wait, wait, NULL, (void *object, void *mutex), \
                      (object, mutex))                                                  \
    WAIT_ON_CONDITION(prefix##timedwait, tag #timedwait, timedwait, until,              \
                      (void *object, void *mutex, void *until), (object, mutex, until)) \
    WAKE(prefix##signal, tag #signal, signal, mp_before_signal(object, false), (void)0) \
    WAKE(prefix##broadcast, tag #broadcast, broadcast, mp_before_signal(object, true), (void)0)

#define PTHREAD_CONDITION(prefix, tag)                                                     \
    CONDITION(prefix, tag, pthread_cond_wait, pthread_cond_timedwait, pthread_cond_signal, \
              pthread_cond_broadcast)

#ifdef MP_FIRST_VERSION
/* The two versions lay the object out differently, so each call must reach its own. */
PTHREAD_CONDITION(, "mp_new_")
PTHREAD_CONDITION(old_, "mp_old_")
MP_TWO_VERSIONS(pthread_cond_wait, MP_COND_VERSION);
MP_TWO_VERSIONS(pthread_cond_timedwait, MP_COND_VERSION);
MP_TWO_VERSIONS(pthread_cond_signal, MP_COND_VERSION);
MP_TWO_VERSIONS(pthread_cond_broadcast, MP_COND_VERSION);
#else
PTHREAD_CONDITION(, "")
#endif

CONDITION(, "", cnd_wait, cnd_timedwait, cnd_signal, cnd_broadcast)
WAIT_ON_CONDITION(pthread_cond_clockwait, "pthread_cond_clockwait", pthread_cond_clockwait, until,
                  (void *object, void *mutex, int clock, void *until),
                  (object, mutex, clock, until))
WAIT_ON_SEMAPHORE(sem_wait, (void *object), (object))
WAIT_ON_SEMAPHORE(sem_timedwait, (void *object, void *until), (object, until))
WAIT_ON_SEMAPHORE(sem_clockwait, (void *object, int clock, void *until), (object, clock, until))
WAKE(sem_trywait, "sem_trywait", sem_trywait, (void)0,
     if (!result) mp_note_taken_semaphore(address_of(object), caller, 0))
WAKE(sem_post, "sem_post", sem_post, mp_before_post(object, caller), mp_end_waking())

MP_TWIN(int, pthread_barrier_wait, (void *object))
{
    MP_WATCH_UNWINDING();
    struct mp_call call = CALL_ON(pthread_barrier_wait, object);
    struct mp_frame *frame = enter_wait(call);
    if (frame)
        mp_arrive_at_barrier(frame);
    int result = next(object);
    if (mp_frame_is_open(frame, call.slot))
        mp_leave_barrier(frame);
    mp_leave(frame, call.slot, result);
    return result;
}
MP_WRAPPER(int, pthread_barrier_wait, (void *object), (object), MP_MEASURE)

MP_MEASURING long measure_futex_wait(const long *a, mp_syscall_function *next, uintptr_t caller)
{
    MP_WATCH_UNWINDING();
    struct mp_call call = CALL_ON(futex_wait, a[0]);
    struct mp_frame *frame =
        mp_enter_general(call.detail, caller, call.slot, call.argument, MP_ENTER_ALWAYS_TIMED);
    if (frame)
        mp_start_futex_wait(frame, caller, a[1] & FUTEX_PRIVATE_FLAG);
    long result = next(SYS_futex, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (mp_own_open_frame(frame, call.slot))
        mp_stop_futex_wait(frame, a[2], result);
    mp_leave(frame, call.slot, result);
    return result;
}

MP_MEASURING long measure_futex_wake(const long *a, mp_syscall_function *next, uintptr_t caller)
{
    MP_WATCH_UNWINDING();
    mp_before_futex_wake(a[0] & MP_DETAIL_VALUE_MASK, caller, a[1] & FUTEX_PRIVATE_FLAG);
    struct mp_call call = {mp_detail(MP_PROBE_futex_wake, 0), caller, MP_SLOT(), a[0]};
    struct mp_frame *frame = mp_enter(call, 0);
    long result = next(SYS_futex, a[0], a[1], a[2], a[3], a[4], a[5]);
    mp_leave(frame, call.slot, result);
    mp_end_waking();
    return result;
}

long mp_futex_syscall(long a, long b, long c, long d, long e, long f, uintptr_t caller)
{
    mp_syscall_function *next = mp_next_for(MP_PROBE_syscall, caller);
    int operation = (int)b & FUTEX_CMD_MASK;
    bool waits = operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
    bool wakes = operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET;
    uint32_t probe = waits ? MP_PROBE_futex_wait : MP_PROBE_futex_wake;
    if (!(waits || wakes) || mp_is_off(probe))
        return next(SYS_futex, a, b, c, d, e, f);
    return (waits ? measure_futex_wait : measure_futex_wake)((long[]){a, b, c, d, e, f}, next,
                                                             caller);
}
