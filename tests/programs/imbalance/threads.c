/* threads SLOW [TEAMS]: teams of four, one after another, meet at a barrier after each step. */
#include "solve.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_barrier_t step_done;
static int slow;

static void *worker(void *number)
{
    char name[16];
    snprintf(name, sizeof name, "worker-%d", (int)(intptr_t)number);
    pthread_setname_np(pthread_self(), name);
    for (int step = 0; step < STEPS; step++) {
        solve_step(step, (int)(intptr_t)number, slow);
        pthread_barrier_wait(&step_done);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    slow = (int)strtol(argv[1], NULL, 10);
    pthread_barrier_init(&step_done, NULL, 4);
    for (long teams = argc > 2 ? strtol(argv[2], NULL, 10) : 1; teams; teams--) {
        pthread_t threads[4];
        for (intptr_t i = 0; i < 4; i++)
            pthread_create(&threads[i], NULL, worker, (void *)i);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    }
    return 0;
}
