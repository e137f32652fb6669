/*
 * Wrappers for the part of @lock that waits for something other than a lock, or ends such a wait.
 * Waits are timed whatever the sampling: beside a wait the clock costs nothing.
 */
#include "wrap/waits.h"

#include "arch_glibc.h"
#include "features/locks/holds.h"
#include "features/order/order.h"
#include "wrap/wrapper.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#define WAIT_ON_CONDITION(name, symbol, probe, parameters, arguments)                       \
    MP_TWIN(int, name, parameters)                                                          \
    {                                                                                       \
        mp_suspend_hold((uintptr_t)mutex);                                                  \
        MP_TIME_CALL(int result =, probe, (uintptr_t)object, object, MP_ENTER_ALWAYS_TIMED, \
                     arguments);                                                            \
        mp_resume_hold((uintptr_t)mutex);                                                   \
        mp_order_retaken((uintptr_t)mutex, caller);                                         \
        return result;                                                                      \
    }                                                                                       \
    MP_EXPORT_WRAPPER(int, name, symbol, probe, parameters, arguments, measure)

#define WAIT(name, parameters, arguments)                                                  \
    MP_TWIN(int, name, parameters)                                                         \
    {                                                                                      \
        MP_TIME_CALL(int result =, name, (uintptr_t)object, object, MP_ENTER_ALWAYS_TIMED, \
                     arguments);                                                           \
        return result;                                                                     \
    }                                                                                      \
    MP_WRAPPER(int, name, parameters, arguments, measure)

#define WAKE(name, symbol, probe)                                                     \
    MP_TWIN(int, name, (void *object))                                                \
    {                                                                                 \
        MP_TIME_CALL(int result =, probe, 0, object, 0, (object));                    \
        return result;                                                                \
    }                                                                                 \
    MP_PASSING_TWIN(int, name, (void *object))                                        \
    {                                                                                 \
        MP_PASS_CALL(name, probe, (object), object, MP_NO_KEY, int result =, result); \
    }                                                                                 \
    MP_EXPORT_WRAPPER(int, name, symbol, probe, (void *object), (object), pass)

#define CONDITION(prefix, tag, wait, timedwait, signal, broadcast)                                 \
    WAIT_ON_CONDITION(prefix##wait, tag #wait, wait, (void *object, void *mutex), (object, mutex)) \
    WAIT_ON_CONDITION(prefix##timedwait, tag #timedwait, timedwait,                                \
                      (void *object, void *mutex, void *until), (object, mutex, until))            \
    WAKE(prefix##signal, tag #signal, signal)                                                      \
    WAKE(prefix##broadcast, tag #broadcast, broadcast)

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
WAIT_ON_CONDITION(pthread_cond_clockwait, "pthread_cond_clockwait", pthread_cond_clockwait,
                  (void *object, void *mutex, int clock, void *until),
                  (object, mutex, clock, until))
WAIT(pthread_barrier_wait, (void *object), (object))
WAIT(sem_wait, (void *object), (object))
WAIT(sem_timedwait, (void *object, void *until), (object, until))
WAIT(sem_clockwait, (void *object, int clock, void *until), (object, clock, until))
WAKE(sem_trywait, "sem_trywait", sem_trywait)
WAKE(sem_post, "sem_post", sem_post)

MP_MEASURING long measure_futex(const long *a, mp_syscall_function *next, uintptr_t caller,
                                uint32_t probe)
{
    MP_WATCH_UNWINDING();
    bool waits = probe == MP_PROBE_futex_wait;
    struct mp_call call = {mp_detail(probe, waits ? a[0] : 0), caller, MP_SLOT(), a[0]};
    struct mp_frame *frame = mp_enter(call, waits ? MP_ENTER_ALWAYS_TIMED : 0);
    long result = next(SYS_futex, a[0], a[1], a[2], a[3], a[4], a[5]);
    mp_leave(frame, call.slot, result);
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
    return measure_futex((long[]){a, b, c, d, e, f}, next, caller, probe);
}
