/* What a lock and its release cost inside other holds: nested OUTER_LOCKS fixed|fresh|frees */
#include "timing.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { MOST_OUTER = 8, CALLS = 20000 };

static pthread_mutex_t outer[MOST_OUTER], inner;

static void take_fixed(long calls)
{
    for (long i = 0; i < calls; i++) {
        pthread_mutex_lock(&inner);
        pthread_mutex_unlock(&inner);
    }
}

static void take_fresh(long calls)
{
    for (long i = 0; i < calls; i++) {
        pthread_mutex_t *lock = calloc(1, sizeof(pthread_mutex_t));
        pthread_mutex_lock(lock);
        pthread_mutex_unlock(lock);
        free(lock);
    }
}

static void allocate(long calls)
{
    for (long i = 0; i < calls; i++)
        free(malloc(100));
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    long held = strtol(arguments[1], NULL, 10);
    for (long i = 0; i < held && i < MOST_OUTER; i++)
        pthread_mutex_lock(&outer[i]);
    void (*make_calls)(long) = strcmp(arguments[2], "fresh") ? take_fixed : take_fresh;
    if (!strcmp(arguments[2], "frees")) {
        /* On the page of the blocks that follow, which is the worst case. */
        static pthread_mutex_t *watched;
        watched = calloc(1, sizeof(pthread_mutex_t));
        pthread_mutex_lock(watched);
        make_calls = allocate;
    }
    printf("result %.2f\n", ns_per_call(make_calls, CALLS));
    return 0;
}
