/*
 * stalls THREADS BUSY
 * Each thread goes round: it allocates, locks, calls step() and, unless it is one of the first
 * BUSY, naps for a millisecond. For each line of input, this prints the milliseconds of the longest
 * round of any thread since the line before. The nap is not taken off, as a stall may overlap it.
 */
#include "timing.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

enum { MOST_THREADS = 256 };

static struct worker {
    _Alignas(64) pthread_mutex_t mutex;
    bool is_busy;
    atomic_long answered;
    double longest; /* up to the question that it last answered */
} workers[MOST_THREADS];

static atomic_long asked;

static void nap(void)
{
    nanosleep(&(struct timespec){0, 1000000}, NULL);
}

__attribute__((noinline)) long step(long value)
{
    __asm__ volatile("" : "+r"(value));
    return value + 1000;
}

static void go_round(struct worker *worker)
{
    void *block = malloc(64);
    pthread_mutex_lock(&worker->mutex);
    step((long)block);
    pthread_mutex_unlock(&worker->mutex);
    free(block);
    if (!worker->is_busy)
        nap();
}

/* Every moment of the thread's life is in some round, that of answering too. */
static void *work(void *place)
{
    struct worker *worker = place;
    for (double before = seconds_now(), longest = 0;;) {
        go_round(worker);
        long question = asked;
        double now = seconds_now();
        longest = now - before > longest ? now - before : longest;
        before = now;
        if (question != worker->answered) {
            worker->longest = longest;
            worker->answered = question;
            longest = 0;
        }
    }
    return NULL;
}

/* It waits for every thread, so one that is still stalled counts, and one that hangs is noticed. */
static double longest_round(long count)
{
    long question = ++asked;
    double longest = 0;
    for (struct worker *worker = workers; worker < workers + count; worker++) {
        while (worker->answered != question)
            nap();
        longest = worker->longest > longest ? worker->longest : longest;
    }
    return longest;
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS)
        return 2;
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        pthread_mutex_init(&workers[i].mutex, NULL);
        workers[i].is_busy = i < strtol(argv[2], NULL, 10);
        if (pthread_create(&thread, NULL, work, &workers[i]))
            return 1;
    }
    while (getchar() != EOF) {
        printf("%.3f\n", longest_round(count) * 1e3);
        fflush(stdout);
    }
    return 0;
}
