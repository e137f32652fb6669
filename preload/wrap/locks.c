/* Wrappers for the part of @lock that takes and releases locks. */
#include "features/locks/holds.h"
#include "features/locks/lock_table.h"
#include "wrap/dummies.h"
#include "wrap/glibc_locks.h"
#include "wrap/wrapper.h"

#include <errno.h>

/* What differs between kinds of lock. C11's mtx_t is a pthread_mutex_t. */
enum kind { MUTEX, READER, WRITER, SPINLOCK };

MP_INLINE bool is_taken(enum kind kind, const void *lock)
{
    switch (kind) {
    case MUTEX:
        return mp_mutex_is_taken(lock);
    case READER:
        return mp_rwlock_stops_reader(lock);
    case WRITER:
        return mp_rwlock_stops_writer(lock);
    default:
        return mp_spinlock_is_taken(lock);
    }
}

/* Whether a lock that looked free may have been taken in the instant before the call. */
MP_INLINE bool shows_a_fight(enum kind kind, const void *lock, const struct mp_frame *frame,
                             uintptr_t slot)
{
    if (kind == MUTEX)
        return mp_mutex_was_fought_for(lock);
    mp_ref record =
        mp_frame_is_open(frame, slot) ? ((struct mp_cell *)mp_at(frame->cell))->lock : 0;
    return record && mp_load(&((const struct mp_lock *)mp_at(record))->contention);
}

MP_INLINE bool is_acquired(int result)
{
    return result == 0 || result == EOWNERDEAD;
}

MP_INLINE uint32_t hold_flags(enum kind kind, const void *lock)
{
    if (kind == MUTEX)
        return mp_mutex_is_held_twice(lock) ? MP_HELD_AGAIN : 0;
    return kind == READER ? MP_HELD_SHARED : 0;
}

MP_INLINE struct mp_frame *enter_acquiring(enum kind kind, bool waits, struct mp_call call,
                                           bool taken)
{
    if (mp_unlikely(taken))
        return mp_enter_contended(call.detail, call.caller, call.slot, call.argument, 0);
    struct mp_frame *frame = mp_enter(call, 0);
    /* The probe has given others time to take it. */
    if (waits && mp_unlikely(is_taken(kind, (const void *)call.argument)))
        mp_found_taken(frame, call.caller);
    return frame;
}

/* Sampling passes over the clock, but the holder's site is needed if someone comes to wait. */
MP_INLINE bool note_hold_quickly(enum kind kind, const struct mp_passing *passing)
{
    if (mp_unlikely(!mp_thread_is_registered()))
        return false;
    struct mp_locks_of_thread *locks = &mp_self.thread->locks;
    uint32_t count = locks->held_count, flags = hold_flags(kind, (const void *)passing->argument);
    if (mp_unlikely(count >= MP_HELD_SLOTS))
        return false;
    locks->held_count = count + 1;
    mp_compiler_barrier();
    struct mp_held *held = &locks->held[count];
    held->address = passing->argument & MP_DETAIL_VALUE_MASK;
    held->caller = passing->caller;
    held->since = held->cell = 0;
    held->flags = flags;
    return true;
}

static __attribute__((noinline)) int leave_passed_acquisition(const struct mp_passing *passing,
                                                              enum kind kind, int result)
{
    void *lock = (void *)passing->argument;
    struct mp_call call = {mp_detail(passing->probe, (uintptr_t)lock), passing->caller, MP_SLOT(),
                           (uintptr_t)lock};
    bool acquired = is_acquired(result),
         waits = mp_role_waits_for_lock(mp_catalog[passing->probe].role);
    uint32_t flags = acquired ? hold_flags(kind, lock) : 0;
    uint64_t end = mp_read_pulse() != passing->pulse ? mp_now_ordered() : 0;
    struct mp_frame *frame = end ? mp_reopen_if_stalled(call, passing->since, end) : NULL;
    if (frame)
        mp_leave_acquiring(frame, call, end, result, acquired,
                           waits && acquired && shows_a_fight(kind, lock, frame, call.slot), flags);
    else if (acquired)
        mp_begin_hold_at(call.argument & MP_DETAIL_VALUE_MASK, call.caller, 0, 0, flags);
    return result;
}

#define TIMED_ACQUIRER(name, kind, waits, parameters, arguments)                               \
    MP_MEASURING int time_##name(MP_UNPACK parameters, __typeof__(int(*) parameters) next,     \
                                 uintptr_t caller, bool taken)                                 \
    {                                                                                          \
        MP_WATCH_UNWINDING();                                                                  \
        struct mp_call call = {mp_detail(MP_PROBE_##name, (uintptr_t)lock), caller, MP_SLOT(), \
                               (uintptr_t)lock};                                               \
        struct mp_frame *frame = enter_acquiring(kind, waits, call, taken);                    \
        int result = next arguments;                                                           \
        uint64_t end = mp_now_ordered();                                                       \
        bool acquired = is_acquired(result);                                                   \
        mp_leave_acquiring(frame, call, end, result, acquired,                                 \
                           (waits) && acquired && shows_a_fight(kind, lock, frame, call.slot), \
                           acquired ? hold_flags(kind, lock) : 0);                             \
        return result;                                                                         \
    }

#define ACQUIRER(name, kind, waits, parameters, arguments)                                         \
    TIMED_ACQUIRER(name, kind, waits, parameters, arguments)                                       \
    MP_INLINE int measure_##name(MP_UNPACK parameters, __typeof__(int(*) parameters) next,         \
                                 uintptr_t caller)                                                 \
    {                                                                                              \
        return time_##name(MP_UNPACK arguments, next, caller, (waits) && is_taken(kind, lock));    \
    }                                                                                              \
    MP_PASSING_TWIN(int, name, parameters)                                                         \
    {                                                                                              \
        struct mp_passing passing;                                                                 \
        if (mp_unlikely((waits) && is_taken(kind, lock)))                                          \
            return time_##name(MP_UNPACK arguments, next, caller, true);                           \
        if (mp_unlikely(!mp_begin_passing(&passing, MP_PROBE_##name, (uintptr_t)lock, caller)))    \
            return time_##name(MP_UNPACK arguments, next, caller, false);                          \
        int result = next arguments;                                                               \
        if (mp_end_passing(&passing) || mp_unlikely(result || !note_hold_quickly(kind, &passing))) \
            return leave_passed_acquisition(&passing, kind, result);                               \
        return 0;                                                                                  \
    }                                                                                              \
    MP_WRAPPER(int, name, parameters, arguments, pass)

#define TRIES(name, kind) ACQUIRER(name, kind, false, (void *lock), (lock))
#define WAITS(name, kind) ACQUIRER(name, kind, true, (void *lock), (lock))
#define WAITS_UNTIL(name, kind) ACQUIRER(name, kind, true, (void *lock, void *until), (lock, until))
#define WAITS_BY_CLOCK(name, kind) \
    ACQUIRER(name, kind, true, (void *lock, int clock, void *until), (lock, clock, until))

WAITS(pthread_mutex_lock, MUTEX)
TRIES(pthread_mutex_trylock, MUTEX)
WAITS_UNTIL(pthread_mutex_timedlock, MUTEX)
WAITS_BY_CLOCK(pthread_mutex_clocklock, MUTEX)
WAITS(pthread_rwlock_rdlock, READER)
TRIES(pthread_rwlock_tryrdlock, READER)
WAITS_UNTIL(pthread_rwlock_timedrdlock, READER)
WAITS_BY_CLOCK(pthread_rwlock_clockrdlock, READER)
WAITS(pthread_rwlock_wrlock, WRITER)
TRIES(pthread_rwlock_trywrlock, WRITER)
WAITS_UNTIL(pthread_rwlock_timedwrlock, WRITER)
WAITS_BY_CLOCK(pthread_rwlock_clockwrlock, WRITER)
WAITS(pthread_spin_lock, SPINLOCK)
TRIES(pthread_spin_trylock, SPINLOCK)
WAITS(mtx_lock, MUTEX)
TRIES(mtx_trylock, MUTEX)
WAITS_UNTIL(mtx_timedlock, MUTEX)

MP_INLINE int release(uint32_t probe, void *lock, int (*next)(void *), uintptr_t caller,
                      uintptr_t slot)
{
    struct mp_held ended = {0};
    const struct mp_held *held = mp_find_hold((uintptr_t)lock & MP_DETAIL_VALUE_MASK);
    if (mp_likely(held)) {
        ended = mp_ended_hold(*held);
        mp_end_hold(held);
    }
    struct mp_call call = {mp_detail(probe, 0), caller, slot, (uintptr_t)lock};
    struct mp_frame *frame = mp_open_inline(call);
    uint64_t released;
    if (mp_likely(frame)) {
        released = mp_start_clock(frame);
    } else {
        /* The general path may unwind the stack, which is no part of the hold. */
        released = ended.since ? mp_now() : 0;
        frame = mp_enter_general(call.detail, caller, slot, call.argument, 0);
    }
    /* As late as can be, so as to miss no waiter. */
    if (mp_unlikely(mp_load(mp_waiters_for((uintptr_t)lock & MP_DETAIL_VALUE_MASK))) && held)
        mp_blame_before_release(held, frame);
    int result = next(lock);
    mp_leave_at(frame, slot, mp_now_ordered(), result, MP_COST_LOCK);
    mp_time_hold(ended, released);
    return result;
}

/* For a thread that is known to be registered. */
MP_INLINE void end_hold_of_passed(const void *lock)
{
    struct mp_locks_of_thread *locks = &mp_self.thread->locks;
    uintptr_t address = (uintptr_t)lock & MP_DETAIL_VALUE_MASK;
    uint32_t top = locks->held_count - 1;
    if (mp_unlikely(top >= MP_HELD_SLOTS || locks->held[top].address != address ||
                    locks->held[top].since || mp_load(mp_waiters_for(address))))
        mp_end_hold_unclocked(address);
    else
        locks->held_count = top;
}

#define RELEASER(name)                                                              \
    MP_TWIN(int, name, (void *lock))                                                \
    {                                                                               \
        MP_WATCH_UNWINDING();                                                       \
        return release(MP_PROBE_##name, lock, next, caller, MP_SLOT());             \
    }                                                                               \
    MP_PASSING_TWIN(int, name, (void *lock))                                        \
    {                                                                               \
        MP_PASS_CALL(name, name, (lock), lock, MP_NO_KEY, end_hold_of_passed(lock); \
                     int result =, result);                                         \
    }                                                                               \
    MP_WRAPPER(int, name, (void *lock), (lock), pass)

RELEASER(pthread_mutex_unlock)
RELEASER(pthread_rwlock_unlock)
RELEASER(pthread_spin_unlock)
RELEASER(mtx_unlock)

TIMED_ACQUIRER(CALIBRATION, MUTEX, true, (void *lock), (lock))

int mp_dummy_lock(void *lock, int (*next)(void *))
{
    return time_CALIBRATION(lock, next, MP_CALLER(), is_taken(MUTEX, lock));
}

int mp_dummy_unlock(void *lock, int (*next)(void *))
{
    return release(MP_PROBE_CALIBRATION, lock, next, MP_CALLER(), MP_SLOT());
}
