/* Locks that are made, taken and waited for by functions which end in a jump to libc's. */
#include "bounds.h"

#include <pthread.h>
#include <stdlib.h>

#define FOUR(call) call call call call
#define MANY(call) FOUR(FOUR(FOUR(FOUR(FOUR(FOUR(call))))))

static volatile int sink;
static pthread_mutex_t *mutex;

MEASURED int make(void)
{
    return pthread_mutex_init(mutex, NULL);
}

MEASURED int take(void)
{
    return pthread_mutex_lock(mutex);
}

MEASURED void filler(void)
{
    sink++;
}

/* Uses up the thread's rows. */
MEASURED void fill(void) /* NOLINT(readability-function-size) */
{
    MANY(filler();)
    sink++;
}

MEASURED void *waiter(void *is_full)
{
    if (is_full)
        fill();
    sink = take();
    pthread_mutex_unlock(mutex);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    mutex = malloc(sizeof *mutex);
    if (argc > 1)
        fill();
    sink = make();
    sink = take();
    pthread_create(&thread, NULL, waiter, argv[1]);
    while (__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(1000);
    pthread_mutex_unlock(mutex);
    pthread_join(thread, NULL);
    return take();
}
