/*
 * Three lines allocate through one wrapper, in known numbers and at different paces. Each mode
 * prints how often each line ran.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define APART __attribute__((noinline))

static _Atomic long counts[4];

APART void *xmalloc(size_t size)
{
    void *block = malloc(size); /* in xmalloc */
    if (!block)
        abort();
    return block;
}

APART void *pool_get(size_t size)
{
    return xmalloc(size); /* in pool_get */
}

APART void load_rows(long times)
{
    counts[0] += times;
    while (times--)
        free(xmalloc(40)); /* in load_rows */
}

APART void load_names(long times)
{
    counts[1] += times;
    while (times--)
        free(xmalloc(40)); /* in load_names */
}

APART void load_index(long times)
{
    counts[2] += times;
    while (times--)
        free(pool_get(40)); /* in load_index */
}

APART void direct(long times)
{
    counts[3] += times;
    while (times--)
        free(malloc(40)); /* in direct */
}

static void compute(long ns)
{
    struct timespec from, now;
    clock_gettime(CLOCK_MONOTONIC, &from);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while ((now.tv_sec - from.tv_sec) * 1000000000 + now.tv_nsec - from.tv_nsec < ns);
}

static void in_turn(long rounds)
{
    while (rounds--) {
        load_rows(5);
        load_names(2);
        load_index(1);
    }
}

static void *short_thread(void *unused)
{
    in_turn(1000);
    return unused;
}

static void run(const char *mode)
{
    if (!strcmp(mode, "turns"))
        in_turn(300000);
    /* Most of the time goes by just before the rarest line. */
    for (int i = 0; !strcmp(mode, "bursts") && i < 4000; i++) {
        compute(100000);
        load_index(1);
        load_names(150);
        load_rows(450);
    }
    if (!strcmp(mode, "phases")) {
        load_rows(1200000);
        for (int i = 0; i < 400000; i++) {
            compute(500);
            load_names(1);
        }
        load_index(400000);
    }
    for (int i = 0; !strcmp(mode, "threads") && i < 400; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, short_thread, NULL);
        pthread_join(thread, NULL);
    }
    if (!strcmp(mode, "few"))
        in_turn(100);
    if (!strcmp(mode, "rows"))
        load_rows(1000000);
    if (!strcmp(mode, "names"))
        load_names(1000000);
    direct(1234);
    printf("%ld %ld %ld %ld\n", counts[0], counts[1], counts[2], counts[3]);
    fflush(stdout);
}

int main(void)
{
    for (char mode[16]; scanf("%15s", mode) == 1;)
        run(mode);
    return 0;
}
