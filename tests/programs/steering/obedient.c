/* Makes the calls that it is told to, a line at a time, and answers each line when it is done. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noipa))

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static int gate;
static atomic_bool stopping;
static pthread_t busy[2];

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

NAMED void spin(long ns)
{
    for (long end = now_ns() + ns; now_ns() < end;)
        continue;
}

NAMED void other(void)
{
    __asm__ volatile("");
}

NAMED void gate_close(int *which)
{
    *which = 1;
}

NAMED void gate_open(int *which)
{
    *which = 0;
}

NAMED void *small(void)
{
    return calloc(1, 16);
}

NAMED void *large(void)
{
    return calloc(1, 1000);
}

static void *allocate_small(void *count)
{
    for (long i = 0; i < (long)count; i++)
        free(small());
    return NULL;
}

static void *keep_busy(void *unused)
{
    (void)unused;
    long rounds = 0;
    for (; !stopping; rounds++) {
        free(small());
        other();
    }
    return (void *)rounds;
}

static void serve(void);

/* Takes orders from inside itself. */
NAMED void descend(long depth)
{
    if (depth)
        descend(depth - 1);
    else
        serve();
    __asm__ volatile("");
}

static void repeat(const char *order, long amount)
{
    pthread_t thread;
    if (!strcmp(order, "small")) {
        free(small());
    } else if (!strcmp(order, "large")) {
        free(large());
    } else if (!strcmp(order, "spin")) {
        spin(amount);
    } else if (!strcmp(order, "other")) {
        other();
    } else if (!strcmp(order, "threads")) {
        pthread_create(&thread, NULL, allocate_small, (void *)amount);
        pthread_join(thread, NULL);
    }
    if (!strcmp(order, "lock") || !strcmp(order, "cycle")) {
        pthread_mutex_lock(&turn);
        gate_close(&gate);
    }
    if (!strcmp(order, "unlock") || !strcmp(order, "cycle")) {
        gate_open(&gate);
        pthread_mutex_unlock(&turn);
    }
}

static long obey(const char *order, long count, long amount)
{
    long answer = 0;
    void *rounds;
    for (int i = 0; i < 2; i++) {
        if (!strcmp(order, "busy"))
            pthread_create(&busy[i], NULL, keep_busy, NULL);
        stopping = !strcmp(order, "rest");
        if (stopping && !pthread_join(busy[i], &rounds))
            answer += (long)rounds;
    }
    for (long i = 0; i < count; i++)
        repeat(order, amount);
    return answer;
}

static void serve(void)
{
    char line[80], order[16];
    puts("ready");
    while (fgets(line, sizeof line, stdin)) {
        long count = 1, amount = 0;
        sscanf(line, "%15s %ld %ld", order, &count, &amount);
        if (!strcmp(order, "leave"))
            return;
        if (!strcmp(order, "descend")) {
            descend(count);
        } else if (!strcmp(order, "exec")) {
            execl("/proc/self/exe", "obedient", (char *)NULL);
        } else if (!strcmp(order, "fork")) {
            if (!fork()) {
                serve();
                exit(0);
            }
            wait(NULL);
        }
        printf("%ld\n", obey(order, count, amount));
    }
}

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    serve();
    return 0;
}
