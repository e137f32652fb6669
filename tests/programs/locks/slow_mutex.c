/* Preloaded after measure.so, it makes each acquisition of a mutex as slow as a cold one. */
#include "../blame/planted.h"

#include <dlfcn.h>

enum { COLD_NS = 3000 };

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    int (*next)(pthread_mutex_t *) =
        (int (*)(pthread_mutex_t *))dlsym(RTLD_NEXT, "pthread_mutex_lock");
    for (long end = now_ns() + COLD_NS; now_ns() < end;)
        continue;
    return next(mutex);
}
