#include "planted.h"

#include <malloc.h>
#include <pthread.h>

static uint64_t next_order, taken;

void *pvalloc(size_t size)
{
    return (void *)obey(size);
}

int pthread_spin_trylock(pthread_spinlock_t *lock)
{
    (void)lock;
    taken = obey(next_order);
    return 0;
}

uint64_t order_pvalloc(uint64_t order)
{
    void *(*volatile allocate)(size_t) = pvalloc;
    volatile uint64_t ns = (uint64_t)allocate(order);
    return ns;
}

uint64_t order_trylock(uint64_t order)
{
    static pthread_spinlock_t lock;
    next_order = order;
    pthread_spin_trylock(&lock);
    pthread_spin_unlock(&lock);
    return taken;
}

uint64_t exported(uint64_t order)
{
    return obey(order);
}
