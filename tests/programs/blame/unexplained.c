/* Passes a second or more in the way that its argument names. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { RUN_MS = 1500 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static volatile int returns;

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void *compute(void *unused)
{
    for (long end = now_ms() + RUN_MS; now_ms() < end;)
        continue;
    return unused;
}

static void *doze(void *unused)
{
    for (int i = 0; i < 5; i++) {
        free(malloc(100));
        usleep(RUN_MS * 1000 / 5);
    }
    return unused;
}

#define WAITER(name)                                            \
    __attribute__((noipa)) static void *name(void *unused)      \
    {                                                           \
        struct timespec end;                                    \
        clock_gettime(CLOCK_REALTIME, &end);                    \
        end.tv_sec += 1;                                        \
        pthread_mutex_lock(&mutex);                             \
        while (!pthread_cond_timedwait(&changed, &mutex, &end)) \
            continue;                                           \
        pthread_mutex_unlock(&mutex);                           \
        returns++;                                              \
        return unused;                                          \
    }
WAITER(table_lock)
WAITER(next_block)
WAITER(PyThread_acquire_lock_timed)

static int in_thread(void *(*work)(void *))
{
    pthread_t thread;
    return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    const char *mode = argv[argc - 1];
    free(malloc(100));
    if (!strcmp(mode, "sleeps"))
        return doze(NULL) != NULL;
    if (!strcmp(mode, "short"))
        return usleep(300 * 1000);
    if (!strcmp(mode, "computes"))
        return compute(NULL) != NULL;
    if (!strcmp(mode, "child_computes"))
        return fork() ? wait(NULL) < 0 : compute(NULL) != NULL;
    if (!strcmp(mode, "thread_sleeps"))
        return in_thread(doze);
    if (!strcmp(mode, "thread_computes"))
        return in_thread(compute);
    if (!strcmp(mode, "python_queue"))
        return in_thread(PyThread_acquire_lock_timed);
    return in_thread(strcmp(mode, "table_lock") ? next_block : table_lock);
}
