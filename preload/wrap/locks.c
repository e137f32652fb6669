/* Wrappers for the part of @lock that takes and releases locks. */
#include "features/locks/critical_path.h"
#include "features/locks/glibc_locks.h"
#include "features/locks/holds.h"
#include "features/locks/lock_table.h"
#include "features/order/order.h"
#include "wrap/dummies.h"
#include "wrap/wrapper.h"

#include <errno.h>

/* What differs between kinds of lock. C11's mtx_t is a pthread_mutex_t. */
enum kind { MUTEX, READER, WRITER, SPINLOCK };

/* Small enough for a register. */
struct outcome {
    int result;
    uint8_t kind;
    bool waits;
};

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
MP_INLINE bool shows_a_fight(enum kind kind, const void *lock, const struct mp_frame *frame)
{
    /* An owner who takes it again finds the mark of those who wait for it. */
    if (kind == MUTEX)
        return mp_mutex_was_fought_for(lock) && !mp_mutex_is_held_twice(lock);
    mp_ref record = ((const struct mp_cell *)mp_at(frame->cell))->lock;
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
    if (taken)
        return mp_enter_contended(call.detail, call.caller, call.slot, call.argument, 0);
    struct mp_frame *frame =
        mp_enter_general(call.detail, call.caller, call.slot, call.argument, 0);
    mp_start_late(frame);
    /* The probe has given others time to take it. */
    if (waits && mp_unlikely(is_taken(kind, (const void *)call.argument)))
        mp_found_taken(frame, call.caller);
    return frame;
}

static __attribute__((noinline)) int leave_acquisition(struct mp_frame *frame, uintptr_t slot,
                                                       void *lock, uintptr_t caller, uint64_t end,
                                                       struct outcome outcome)
{
    bool acquired = is_acquired(outcome.result);
    bool waited = outcome.waits && acquired &&
                  (outcome.kind == MUTEX || mp_frame_is_open(frame, slot)) &&
                  shows_a_fight(outcome.kind, lock, frame) &&
                  (outcome.kind == MUTEX || mp_seems_to_have_waited(frame, end));
    mp_leave_acquiring(frame, (struct mp_call){0, caller, slot, (uintptr_t)lock}, end,
                       outcome.result, acquired, waited,
                       acquired ? hold_flags(outcome.kind, lock) : 0);
    return outcome.result;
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
        return leave_acquisition(frame, call.slot, lock, call.caller, end,
                                 (struct outcome){result, kind, waits});
    if (acquired)
        mp_begin_hold_at(call.argument & MP_DETAIL_VALUE_MASK, call.caller, 0, 0, flags);
    return result;
}

/* A third twin takes the calls that find the lock taken, and those off the inline path. */
#define TIMED_ACQUIRER(name, kind, waits, parameters, arguments)                                \
    MP_MEASURING int follow_##name(MP_UNPACK parameters, __typeof__(int(*) parameters) next,    \
                                   uintptr_t caller, bool taken)                                \
    {                                                                                           \
        MP_WATCH_UNWINDING();                                                                   \
        struct mp_call call = {mp_detail(MP_PROBE_##name, (uintptr_t)lock), caller, MP_SLOT(),  \
                               (uintptr_t)lock};                                                \
        struct mp_frame *frame = enter_acquiring(kind, waits, call, taken);                     \
        int result = next arguments;                                                            \
        uint64_t end = mp_now_ordered();                                                        \
        return mp_order_attempted(MP_PROBE_##name,                                              \
                                  leave_acquisition(frame, call.slot, lock, caller, end,        \
                                                    (struct outcome){result, kind, waits}));    \
    }                                                                                           \
    MP_TWIN(int, name, parameters)                                                              \
    {                                                                                           \
        MP_WATCH_UNWINDING();                                                                   \
        struct mp_call call = {mp_detail(MP_PROBE_##name, (uintptr_t)lock), caller, MP_SLOT(),  \
                               (uintptr_t)lock};                                                \
        struct mp_inline_call opened;                                                           \
        if (mp_unlikely((waits) && is_taken(kind, lock)))                                       \
            return follow_##name(MP_UNPACK arguments, next, caller, true);                      \
        if (!mp_open_inline(call, &opened))                                                     \
            return follow_##name(MP_UNPACK arguments, next, caller, false);                     \
        mp_start_clock(opened);                                                                 \
        if (mp_unlikely((waits) && is_taken(kind, lock)))                                       \
            mp_found_taken(opened.frame, caller);                                               \
        int result = next arguments;                                                            \
        uint64_t end = mp_arch_ticks_ordered();                                                 \
        if (mp_likely(!result) && mp_is_still_inline(opened, call.slot) &&                      \
            mp_likely(!((waits) && shows_a_fight(kind, lock, opened.frame))) &&                 \
            mp_leave_acquiring_quickly(opened, caller, end, hold_flags(kind, lock)))            \
            return mp_order_acquired(MP_PROBE_##name);                                          \
        return mp_order_attempted(MP_PROBE_##name,                                              \
                                  leave_acquisition(opened.frame, call.slot, lock, caller, end, \
                                                    (struct outcome){result, kind, waits}));    \
    }

#define ACQUIRER(name, kind, waits, parameters, arguments)                                      \
    TIMED_ACQUIRER(name, kind, waits, parameters, arguments)                                    \
    MP_PASSING_TWIN(int, name, parameters)                                                      \
    {                                                                                           \
        struct mp_passing passing;                                                              \
        if (mp_unlikely((waits) && is_taken(kind, lock)))                                       \
            return follow_##name(MP_UNPACK arguments, next, caller, true);                      \
        if (mp_unlikely(!mp_begin_passing(&passing, MP_PROBE_##name, (uintptr_t)lock, caller))) \
            return measure_##name(MP_UNPACK arguments, next, caller);                           \
        int result = next arguments;                                                            \
        if (mp_end_passing(&passing, MP_PROBE_##name) ||                                        \
            mp_unlikely(result || !note_hold_quickly(kind, &passing)))                          \
            return mp_order_attempted(MP_PROBE_##name,                                          \
                                      leave_passed_acquisition(&passing, kind, result));        \
        return mp_order_acquired(MP_PROBE_##name);                                              \
    }                                                                                           \
    MP_WRAPPER(int, name, parameters, arguments, MP_PASS_OR_MEASURE)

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

MP_INLINE bool is_mutex(uint32_t probe)
{
    return probe == MP_PROBE_pthread_mutex_unlock || probe == MP_PROBE_mtx_unlock;
}

/* A mutex shows also those who wait in another process, or on their way out of a condition wait. */
MP_INLINE bool is_marked(uint32_t probe, const void *lock)
{
    return is_mutex(probe) && mp_mutex_was_fought_for(lock);
}

MP_INLINE bool may_have_waiters(uint32_t probe, const void *lock)
{
    return mp_unlikely(mp_load(mp_waiters_for((uintptr_t)lock & MP_DETAIL_VALUE_MASK))) ||
           mp_unlikely(is_marked(probe, lock));
}

/* For a release by a thread that was not seen to take the lock. NULL if no other was. */
static __attribute__((noinline)) const struct mp_held *adopt(uint32_t probe, const void *lock)
{
    uintptr_t address = (uintptr_t)lock & MP_DETAIL_VALUE_MASK;
    mp_order_releasing(address);
    bool is_allowed =
        is_mutex(probe) ? mp_anyone_may_release(lock) : probe == MP_PROBE_pthread_spin_unlock;
    return is_allowed && mp_find_lock(address) ? mp_adopt_hold(address) : NULL;
}

static __attribute__((noinline)) int release_to_waiters(void *lock, int (*next)(void *),
                                                        uint32_t probe, struct mp_held held,
                                                        struct mp_frame *frame)
{
    held.flags |= is_marked(probe, lock) ? MP_HELD_MARKED : 0;
    mp_blame_before_release(&held, frame);
    int result = next(lock);
    mp_end_waking();
    return result;
}

MP_MEASURING int release_any(void *lock, int (*next)(void *), uintptr_t caller, uint32_t probe)
{
    MP_WATCH_UNWINDING();
    uintptr_t slot = MP_SLOT();
    struct mp_held ended = {0};
    const struct mp_held *held = mp_find_hold((uintptr_t)lock & MP_DETAIL_VALUE_MASK);
    if (mp_unlikely(!held))
        held = adopt(probe, lock);
    uint64_t stamp = mp_self.stamp;
    if (mp_likely(held)) {
        ended = mp_ended_hold(*held);
        mp_end_hold(held);
    }
    struct mp_call call = {mp_detail(probe, 0), caller, slot, (uintptr_t)lock};
    /* The general path may unwind the stack, which is no part of the hold. */
    uint64_t released = ended.since ? mp_now() : 0;
    struct mp_frame *frame = mp_enter(call, 0);
    mp_start_late(frame);
    /* As late as can be, so as to miss no waiter. */
    int result = held && may_have_waiters(probe, lock)
                     ? release_to_waiters(lock, next, probe, ended, frame)
                     : next(lock);
    mp_leave_general(frame, slot, mp_now_ordered(), result, MP_COST_LOCK);
    /* If a signal handler has forked, the hold's cell is the parent's. */
    if (stamp == mp_self.stamp)
        mp_time_hold(ended, released);
    return result;
}

/* The inline path, for the thread's latest hold. */
MP_INLINE int release(uint32_t probe, void *lock, int (*next)(void *), uintptr_t caller,
                      uintptr_t slot)
{
    if (mp_unlikely(mp_self.stamp != mp_image.inline_stamp))
        return release_any(lock, next, caller, probe);
    struct mp_thread *thread = mp_self.thread;
    uintptr_t address = (uintptr_t)lock & MP_DETAIL_VALUE_MASK;
    uint32_t top = thread->locks.held_count - 1;
    const struct mp_held *held = &thread->locks.held[top % MP_HELD_SLOTS];
    struct mp_inline_call opened;
    if (mp_unlikely(top >= MP_HELD_SLOTS) || mp_unlikely(held->address != address) ||
        mp_unlikely(!held->cell) ||
        mp_unlikely(held->flags & (MP_HELD_AGAIN | MP_HELD_SUSPENDED)) ||
        !mp_open_inline((struct mp_call){mp_detail(probe, 0), caller, slot, (uintptr_t)lock},
                        &opened))
        return release_any(lock, next, caller, probe);
    struct mp_cell *cell = mp_at(held->cell);
    uint64_t since = held->since;
    mp_add_hold_probes(cell, thread->books.probes - held->probes);
    mp_store(&thread->locks.held_count, top);
    int64_t ticks = (int64_t)(mp_start_clock(opened) - since);
    /* As late as can be, so as to miss no waiter. */
    int result = may_have_waiters(probe, lock)
                     ? release_to_waiters(lock, next, probe, *held, opened.frame)
                     : next(lock);
    if (mp_leave_inline(opened, slot, result, MP_COST_LOCK) && mp_likely(ticks >= 0))
        mp_add_hold(cell, ticks);
    return result;
}

static __attribute__((noinline)) void end_hold_unclocked(uint32_t probe, const void *lock)
{
    uintptr_t address = (uintptr_t)lock & MP_DETAIL_VALUE_MASK;
    if (mp_find_hold(address) || adopt(probe, lock))
        mp_end_hold_unclocked(address);
}

/* For a thread that is known to be registered. */
MP_INLINE void end_hold_of_passed(uint32_t probe, const void *lock)
{
    struct mp_locks_of_thread *locks = &mp_self.thread->locks;
    uintptr_t address = (uintptr_t)lock & MP_DETAIL_VALUE_MASK;
    uint32_t top = locks->held_count - 1;
    if (mp_unlikely(top >= MP_HELD_SLOTS || locks->held[top].address != address ||
                    locks->held[top].since))
        end_hold_unclocked(probe, lock);
    else
        locks->held_count = top;
}

#define RELEASER(name)                                                  \
    MP_TWIN(int, name, (void *lock))                                    \
    {                                                                   \
        MP_WATCH_UNWINDING();                                           \
        return release(MP_PROBE_##name, lock, next, caller, MP_SLOT()); \
    }                                                                   \
    MP_PASSING_TWIN(int, name, (void *lock))                            \
    {                                                                   \
        if (may_have_waiters(MP_PROBE_##name, lock))                    \
            return release_any(lock, next, caller, MP_PROBE_##name);    \
        MP_PASS_CALL(name, name, (lock), lock, MP_NO_KEY,               \
                     end_hold_of_passed(MP_PROBE_##name, lock);         \
                     int result =, result);                             \
    }                                                                   \
    MP_WRAPPER(int, name, (void *lock), (lock), MP_PASS_OR_MEASURE)

RELEASER(pthread_mutex_unlock)
RELEASER(pthread_rwlock_unlock)
RELEASER(pthread_spin_unlock)
RELEASER(mtx_unlock)

TIMED_ACQUIRER(CALIBRATION, MUTEX, true, (void *lock), (lock))

int mp_dummy_lock(void *lock, int (*next)(void *))
{
    return measure_CALIBRATION(lock, next, MP_CALLER());
}

int mp_dummy_unlock(void *lock, int (*next)(void *))
{
    return release(MP_PROBE_CALIBRATION, lock, next, MP_CALLER(), MP_SLOT());
}
