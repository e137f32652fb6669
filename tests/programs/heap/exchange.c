/* exchange THREADS ROUNDS: threads that free each other's blocks. */
#include "keep.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { SLOTS = 4096, MOST_THREADS = 64, SIZE = 96 };

static _Atomic(int *) slots[SLOTS];
static atomic_long foreign;
static long rounds;

SITE void *make_parcel(void)
{
    return kept(malloc(SIZE));
}

static void *exchange(void *argument)
{
    int self = (int)(intptr_t)argument;
    unsigned seed = self;
    long from_others = 0;
    for (long i = 0; i < rounds; i++) {
        int *parcel = make_parcel();
        *parcel = self;
        parcel = atomic_exchange(&slots[rand_r(&seed) % SLOTS], parcel);
        from_others += parcel && *parcel != self;
        free(parcel);
    }
    foreign += from_others;
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t threads[MOST_THREADS];
    long thread_count = count == 3 ? strtol(arguments[1], NULL, 10) : 0, left = 0;
    if (thread_count < 1 || thread_count > MOST_THREADS)
        return 2;
    rounds = strtol(arguments[2], NULL, 10);
    for (intptr_t i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, exchange, (void *)i);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < SLOTS; i++)
        left += slots[i] != NULL;
    printf("%ld %ld\n", left * SIZE, (long)foreign);
}
