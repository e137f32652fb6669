/* Exports that measure nothing, but tell of a change to a lock, a thread or an object. */
#include "features/locks/critical_path.h"
#include "features/locks/lock_table.h"
#include "features/order/order.h"
#include "probe/probe.h"
#include "probe/threads.h"
#include "runtime/unloading.h"
#include "wrap/late.h"

#include <dlfcn.h>
#include <semaphore.h>
#include <threads.h>

/* Also while paused or removed: a lock destroyed then must not be taken for its successor later. */
static bool follows_locks(void)
{
    if (!mp_image_is_recording())
        return false;
    const struct mp_function *unlock = mp_function_of(MP_PROBE_pthread_mutex_unlock);
    return !unlock->off || (unlock->measured && !mp_state->is_switched_off);
}

static int initialised(int result, const volatile void *lock, enum mp_lock_kind kind,
                       uintptr_t caller)
{
    if (result == 0 && follows_locks()) {
        mp_order_lock_ended((uintptr_t)lock & MP_DETAIL_VALUE_MASK);
        mp_lock_initialised((uintptr_t)lock & MP_DETAIL_VALUE_MASK, kind, caller);
    }
    return result;
}

static int destroyed(int result, const volatile void *lock)
{
    if (result == 0 && follows_locks()) {
        mp_order_lock_ended((uintptr_t)lock & MP_DETAIL_VALUE_MASK);
        mp_lock_destroyed((uintptr_t)lock & MP_DETAIL_VALUE_MASK);
    }
    return result;
}

MP_EXPORT int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    return initialised(MP_NEXT(pthread_mutex_init)(mutex, attributes), mutex, MP_KIND_MUTEX,
                       MP_CALLER());
}

MP_EXPORT int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attributes)
{
    return initialised(MP_NEXT(pthread_rwlock_init)(lock, attributes), lock, MP_KIND_RWLOCK,
                       MP_CALLER());
}

MP_EXPORT int pthread_spin_init(pthread_spinlock_t *lock, int shared)
{
    return initialised(MP_NEXT(pthread_spin_init)(lock, shared), lock, MP_KIND_SPINLOCK,
                       MP_CALLER());
}

MP_EXPORT int mtx_init(mtx_t *mutex, int type)
{
    return initialised(MP_NEXT(mtx_init)(mutex, type), mutex, MP_KIND_MUTEX, MP_CALLER());
}

MP_EXPORT int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    return destroyed(MP_NEXT(pthread_mutex_destroy)(mutex), mutex);
}

MP_EXPORT int pthread_rwlock_destroy(pthread_rwlock_t *lock)
{
    return destroyed(MP_NEXT(pthread_rwlock_destroy)(lock), lock);
}

MP_EXPORT int pthread_spin_destroy(pthread_spinlock_t *lock)
{
    return destroyed(MP_NEXT(pthread_spin_destroy)(lock), lock);
}

MP_EXPORT void mtx_destroy(mtx_t *mutex)
{
    MP_NEXT(mtx_destroy)(mutex);
    destroyed(0, mutex);
}

MP_EXPORT int sem_destroy(sem_t *semaphore)
{
    return destroyed(MP_NEXT(sem_destroy)(semaphore), semaphore);
}

MP_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*body)(void *), void *argument)
{
    if (follows_locks())
        mp_path_creates_thread();
    return MP_NEXT(pthread_create)(thread, attributes, body, argument);
}

MP_EXPORT int thrd_create(thrd_t *thread, thrd_start_t body, void *argument)
{
    if (follows_locks())
        mp_path_creates_thread();
    return MP_NEXT(thrd_create)(thread, body, argument);
}

static int joined(int result, pthread_t id, uint64_t start)
{
    if (result || !mp_load(&mp_state->locks.has_waited) || !follows_locks() ||
        (!mp_thread_is_registered() && !mp_register_thread()))
        return result;
    mp_join_path(mp_thread_with_id(id), start);
    return result;
}

/* A process that has disabled the counter is switched off. */
static uint64_t now_if_recording(void)
{
    return mp_image.stamp && !mp_load(&mp_state->is_switched_off) ? mp_now() : 0;
}

MP_EXPORT int pthread_join(pthread_t thread, void **value)
{
    uint64_t start = now_if_recording();
    return joined(MP_NEXT(pthread_join)(thread, value), thread, start);
}

MP_EXPORT int thrd_join(thrd_t thread, int *value)
{
    uint64_t start = now_if_recording();
    return joined(MP_NEXT(thrd_join)(thread, value), thread, start);
}

MP_EXPORT int pthread_setname_np(pthread_t thread, const char *name)
{
    int result = MP_NEXT(pthread_setname_np)(thread, name);
    if (result == 0 && mp_image_is_recording())
        mp_thread_renamed(thread, name);
    return result;
}

MP_EXPORT int dlclose(void *handle)
{
    mp_begin_unloading();
    int result = MP_NEXT(dlclose)(handle);
    mp_forget_unloaded();
    mp_end_unloading();
    return result;
}
