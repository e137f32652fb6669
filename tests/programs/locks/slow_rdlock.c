/* Preloaded after measure.so, it runs the program's code inside each measured read acquisition. */
#include <dlfcn.h>
#include <pthread.h>

void before_rdlock(void);

static int (*next)(pthread_rwlock_t *);

__attribute__((constructor)) static void find_next(void)
{
    next = (int (*)(pthread_rwlock_t *))dlsym(RTLD_NEXT, "pthread_rwlock_rdlock");
}

int pthread_rwlock_rdlock(pthread_rwlock_t *rwlock)
{
    before_rdlock();
    return next(rwlock);
}
