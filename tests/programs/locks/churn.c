/*
 * churn destroyed|freed|pooled|kept LOCKS EVERY: makes so many short-lived mutexes, and fights over
 * one in EVERY. Then report_lock is fought over. Prints the live state's size after a tenth, and
 * after all. `kept` is the control: it takes the same few mutexes in turn.
 */
#include "duel.h"

#include <semaphore.h>

enum { ALIVE = 50, POOL = 1 << 20, KEPT = 997 };

pthread_mutex_t report_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t *volatile wanted;
static sem_t go, done;
static const char *way;

DUEL(report, pthread_mutex_lock(&report_lock), pthread_mutex_lock(&report_lock),
     pthread_mutex_unlock(&report_lock))

PLANTED static void *rival(void *unused)
{
    while (!sem_wait(&go) && wanted) {
        pthread_mutex_lock(wanted);
        pthread_mutex_unlock(wanted);
        sem_post(&done);
    }
    return unused;
}

PLANTED static pthread_mutex_t *open_session(pthread_mutex_t *pool, long number)
{
    if (pool)
        return &pool[number % (strcmp(way, "kept") ? POOL : KEPT)];
    pthread_mutex_t *mutex = calloc(1, sizeof(pthread_mutex_t) + number * 7919 % 512);
    if (!strcmp(way, "destroyed"))
        pthread_mutex_init(mutex, NULL);
    return mutex;
}

static void close_session(const pthread_mutex_t *pool, pthread_mutex_t *mutex)
{
    if (mutex && !strcmp(way, "destroyed"))
        pthread_mutex_destroy(mutex);
    if (!pool)
        free(mutex);
}

PLANTED static void serve(pthread_mutex_t *mutex, int is_fought_over)
{
    pthread_mutex_lock(mutex);
    if (is_fought_over) {
        wanted = mutex;
        sem_post(&go);
        /* glibc's mark of a waiter. */
        while (__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) != 2)
            sched_yield();
    }
    pthread_mutex_unlock(mutex);
    if (is_fought_over)
        sem_wait(&done);
}

static void print_state_size(void)
{
    char line[512];
    unsigned long start, end;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) {
        start = strtoul(line, NULL, 16);
        end = strtoul(strchr(line, '-') + 1, NULL, 16);
        if (strstr(line, ".state"))
            printf("%lu\n", end - start);
    }
    fclose(maps);
}

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    way = argv[1];
    pthread_mutex_t *pool = !strcmp(way, "pooled") || !strcmp(way, "kept")
                                ? calloc(POOL, sizeof(pthread_mutex_t))
                                : NULL;
    long count = strtol(argv[2], NULL, 10), every = strtol(argv[3], NULL, 10);
    pthread_mutex_t *alive[ALIVE] = {0};
    pthread_t other = start(rival, NULL);
    for (long i = 0; i < count; i++) {
        close_session(pool, alive[i % ALIVE]);
        serve(alive[i % ALIVE] = open_session(pool, i), i % every == 0);
        if (i == count / 10 || i == count - 1)
            print_state_size();
    }
    for (int i = 0; i < ALIVE; i++)
        close_session(pool, alive[i]);
    free(pool);
    wanted = NULL;
    sem_post(&go);
    pthread_join(other, NULL);
    static struct arena arena;
    other = start(victim_report, &arena);
    guilty_report(&arena);
    return pthread_join(other, NULL);
}
