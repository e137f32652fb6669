/*
 * shapes SHAPE [LOCK]
 * Programs in which the lock with the most waiting is seldom the one to fix. LOCK is left out,
 * while the work under it stays. Work is sleep, but in the shapes named cpu_*. Prints the run's
 * nanoseconds.
 */
#include "planted.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <threads.h>

enum { MOST_THREADS = 16, ITEMS = 60, CAPACITY = 4 };

/* The run is meant to depend on index_lock, unless a shape says otherwise. */
pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER, stats_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t *index_mutex = &index_lock;
static const void *removed;
static bool computes, has_c11_threads;

static void work(long us)
{
    if (!computes && us)
        usleep(us);
    for (volatile long i = computes ? us * 400 : 0; i > 0; i--)
        continue;
}

static void take(pthread_mutex_t *lock)
{
    CHECK(lock == removed || !pthread_mutex_lock(lock));
}

static void give(pthread_mutex_t *lock)
{
    CHECK(lock == removed || !pthread_mutex_unlock(lock));
}

static void hold(pthread_mutex_t *lock, long us)
{
    take(lock);
    work(us);
    give(lock);
}

/* Threads that each go through a lock some times, and then do the rest of their work. */
struct team {
    int size;
    pthread_mutex_t *lock;
    int rounds;
    long inside_us, outside_us, rest_us;
    void *(*body)(void *team); /* if not member() */
    pthread_t threads[MOST_THREADS];
    thrd_t c11_threads[MOST_THREADS];
    atomic_int finished;
};

#define TEAM(...) (&(struct team){.size = __VA_ARGS__})
#define LOOP(which, times, inside, outside) \
    .lock = (which), .rounds = (times), .inside_us = (inside), .outside_us = (outside)
/* About 240 ms, or 80 without the lock. */
#define INDEXERS TEAM(3, LOOP(index_mutex, 20, 4000, 0))
/* About 130 ms, with several times the waiting. */
#define COUNTERS TEAM(12, LOOP(&stats_lock, 5, 2000, 0))

static void go_round(const struct team *team)
{
    for (int i = 0; i < team->rounds; i++) {
        hold(team->lock, team->inside_us);
        work(team->outside_us);
    }
}

static void *member(void *argument)
{
    struct team *team = argument;
    go_round(team);
    work(team->rest_us);
    team->finished++;
    return NULL;
}

static int c11_member(void *argument)
{
    struct team *team = argument;
    return (team->body ? team->body : member)(team) != NULL;
}

static struct team *launch(struct team *team)
{
    for (int i = 0; i < team->size; i++)
        if (has_c11_threads)
            CHECK(thrd_create(&team->c11_threads[i], c11_member, team) == thrd_success);
        else
            team->threads[i] = start(team->body ? team->body : member, team);
    return team;
}

static void finish(struct team *team)
{
    for (int i = 0; i < team->size; i++)
        CHECK(has_c11_threads ? thrd_join(team->c11_threads[i], NULL) == thrd_success
                              : !pthread_join(team->threads[i], NULL));
}

static void run_both(struct team *first, struct team *second)
{
    launch(first);
    launch(second);
    finish(first);
    finish(second);
}

static void spare(void)
{
    run_both(COUNTERS, INDEXERS);
}

/* A thread that takes no lock outlasts all others. */
static void hidden(void)
{
    struct team *loner = launch(TEAM(1, .rest_us = 1500000));
    spare();
    finish(loner);
}

static void main_works(void)
{
    struct team *counters = launch(COUNTERS), *indexers = launch(INDEXERS);
    work(1500000);
    finish(counters);
    finish(indexers);
}

static void *through_both(void *argument)
{
    const struct team *team = argument;
    for (int i = 0; i < team->rounds; i++) {
        hold(index_mutex, 4000);
        hold(&stats_lock, 3000);
    }
    return NULL;
}

/* Without index_lock the same threads queue for stats_lock. */
static void second_bottleneck(void)
{
    finish(launch(TEAM(4, .rounds = 15, .body = through_both)));
}

static void *through_nested(void *argument)
{
    const struct team *team = argument;
    for (int i = 0; i < team->rounds; i++) {
        take(index_mutex);
        work(2000);
        hold(&stats_lock, 500);
        give(index_mutex);
    }
    return NULL;
}

static atomic_bool stops;

static void *disturb(void *argument)
{
    while (!stops)
        go_round(argument);
    return NULL;
}

/* Whoever holds index_lock waits for stats_lock, which another thread takes until the end. */
static void nested(void)
{
    struct team *other = launch(TEAM(1, LOOP(&stats_lock, 1, 3000, 1000), .body = disturb));
    finish(launch(TEAM(4, .rounds = 15, .body = through_nested)));
    stops = true;
    finish(other);
}

/* A thread runs until it is told to stop. */
static void tick_under(pthread_mutex_t *lock)
{
    struct team *ticks = launch(TEAM(1, LOOP(lock, 1, 0, 3000), .body = disturb));
    run_both(INDEXERS, COUNTERS);
    stops = true;
    finish(ticks);
}

static void ticker(void)
{
    tick_under(&(pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER);
}

static void waiting_ticker(void)
{
    tick_under(&stats_lock);
}

/* A bounded queue, over condition variables or semaphores. */
static struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed[2];
    sem_t counts[2];
    int available[2];
    bool has_semaphores;
} queue = {.mutex = PTHREAD_MUTEX_INITIALIZER, .available = {CAPACITY, 0}};

enum side { ROOM, ITEM };

static void exchange(enum side wanted)
{
    if (queue.has_semaphores) {
        CHECK(!sem_wait(&queue.counts[wanted]) && !sem_post(&queue.counts[!wanted]));
        return;
    }
    take(&queue.mutex);
    while (!queue.available[wanted])
        pthread_cond_wait(&queue.changed[wanted], &queue.mutex);
    queue.available[wanted]--;
    queue.available[!wanted]++;
    pthread_cond_signal(&queue.changed[!wanted]);
    give(&queue.mutex);
}

static void *produce(void *argument)
{
    const struct team *team = argument;
    for (int i = 0; i < ITEMS / team->size; i++) {
        go_round(team);
        exchange(ROOM);
    }
    return NULL;
}

static void *consume(void *argument)
{
    const struct team *team = argument;
    for (int i = 0; i < ITEMS / team->size; i++) {
        exchange(ITEM);
        go_round(team);
    }
    work(team->rest_us);
    return NULL;
}

/* The consumer has work left once the producers have ended, and never takes index_lock. */
static void conditions(void)
{
    struct team *counters = launch(COUNTERS);
    run_both(TEAM(3, LOOP(index_mutex, 1, 4000, 1000), .body = produce),
             TEAM(1, LOOP(&stats_lock, 0, 0, 0), .rest_us = 80000, .body = consume));
    finish(counters);
}

/* The consumers are the bottleneck, so the producers' waiting costs nothing. */
static void semaphores(void)
{
    queue.has_semaphores = true;
    CHECK(!sem_init(&queue.counts[ROOM], 0, CAPACITY) && !sem_init(&queue.counts[ITEM], 0, 0));
    run_both(TEAM(6, LOOP(&stats_lock, 1, 2000, 0), .body = produce),
             TEAM(3, LOOP(index_mutex, 1, 4000, 1000), .body = consume));
}

static void *await_item(void *unused)
{
    take(&queue.mutex);
    while (!queue.available[ITEM]) {
        long ns = now_ns() + 10 * 1000 * 1000;
        pthread_cond_clockwait(&queue.changed[ITEM], &queue.mutex, CLOCK_MONOTONIC,
                               &(struct timespec){ns / 1000000000, ns % 1000000000});
    }
    give(&queue.mutex);
    work(80000);
    return unused;
}

/* The thread that ends the run waits for its signal in many short waits. */
static void timeouts(void)
{
    struct team *last = launch(TEAM(1, .body = await_item));
    spare();
    exchange(ROOM);
    finish(last);
}

static pthread_barrier_t barrier;

static void *in_phases(void *team)
{
    for (int i = 0; i < 3; i++) {
        go_round(team);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

/* In each phase the counters come early, but not so early that all of index_lock's waits count. */
static void barriers(void)
{
    CHECK(!pthread_barrier_init(&barrier, NULL, 3 + 6));
    run_both(TEAM(6, LOOP(&stats_lock, 1, 9000, 0), .body = in_phases),
             TEAM(3, LOOP(index_mutex, 1, 40000, 0), .body = in_phases));
}

static void generations(void)
{
    for (int i = 0; i < 2; i++)
        run_both(TEAM(3, LOOP(index_mutex, 12, 4000, 0)), TEAM(12, LOOP(&stats_lock, 3, 2000, 0)));
}

static struct team successors = {.size = 2, LOOP(&stats_lock, 1, 1000, 0), .rest_us = 80000};

static void *manage(void *unused)
{
    finish(launch(INDEXERS));
    launch(&successors);
    return unused;
}

/* The second generation is created by one thread and joined by another. */
static void manager(void)
{
    run_both(COUNTERS, TEAM(1, .body = manage));
    finish(&successors);
}

static void c11_manager(void)
{
    has_c11_threads = true;
    manager();
}

static atomic_int next_item;

static void *take_items(void *team)
{
    while (next_item++ < ITEMS)
        go_round(team);
    return NULL;
}

static void shared_work(void)
{
    run_both(TEAM(3, LOOP(index_mutex, 1, 4000, 0), .body = take_items), COUNTERS);
}

static void *use_table(void *argument)
{
    const struct team *team = argument;
    bool writes = team->size == 1, locks = removed != &table_lock;
    for (int i = 0; i < team->rounds; i++) {
        if (locks)
            CHECK(!(writes ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&table_lock));
        work(team->inside_us);
        CHECK(!locks || !pthread_rwlock_unlock(&table_lock));
        work(team->outside_us);
    }
    return NULL;
}

static void readers(void)
{
    struct team *counters = launch(COUNTERS);
    run_both(TEAM(1, LOOP(NULL, 20, 6000, 1000), .body = use_table),
             TEAM(3, LOOP(NULL, 20, 6000, 1000), .body = use_table));
    finish(counters);
}

static void background(void)
{
    static struct team endless = {.size = 4, LOOP(&stats_lock, 1, 2000, 1000), .body = disturb};
    launch(&endless);
    for (int i = 0; i < endless.size; i++)
        CHECK(!pthread_detach(endless.threads[i]));
    finish(launch(INDEXERS));
}

static void polling(void)
{
    struct team *counters = launch(COUNTERS), *indexers = launch(INDEXERS);
    while (counters->finished < counters->size || indexers->finished < indexers->size)
        sleep_ms(5);
    finish(counters);
    finish(indexers);
}

/* Here index_lock lies in shared memory, and has no name. */
static void processes(void)
{
    pthread_mutexattr_t shared;
    index_mutex =
        mmap(NULL, sizeof index_lock, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(index_mutex != MAP_FAILED && !pthread_mutexattr_init(&shared) &&
          !pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED) &&
          !pthread_mutex_init(index_mutex, &shared));
    removed = removed == &index_lock ? index_mutex : removed;
    for (int i = 0; i < 2; i++)
        if (!fork()) {
            go_round(INDEXERS);
            exit(0);
        }
    struct team *counters = launch(COUNTERS);
    go_round(INDEXERS);
    while (wait(NULL) > 0)
        continue;
    finish(counters);
}

static void cpu_long_holds(void)
{
    computes = true;
    run_both(TEAM(2, LOOP(index_mutex, 200, 450, 50)), TEAM(4, LOOP(&stats_lock, 10, 200, 0)));
}

static void cpu_short_holds(void)
{
    computes = true;
    finish(launch(TEAM(2, LOOP(index_mutex, 20000, 3, 1))));
    finish(launch(TEAM(2, LOOP(&stats_lock, 10000, 1, 5))));
}

int main(int argc, char **argv)
{
#define SHAPE(name) \
    {               \
#name, name \
    }
    static const struct scenario shapes[] = {SHAPE(spare),           SHAPE(hidden),
                                             SHAPE(main_works),      SHAPE(second_bottleneck),
                                             SHAPE(nested),          SHAPE(ticker),
                                             SHAPE(waiting_ticker),  SHAPE(timeouts),
                                             SHAPE(conditions),      SHAPE(semaphores),
                                             SHAPE(barriers),        SHAPE(generations),
                                             SHAPE(manager),         SHAPE(c11_manager),
                                             SHAPE(shared_work),     SHAPE(readers),
                                             SHAPE(background),      SHAPE(polling),
                                             SHAPE(processes),       SHAPE(cpu_long_holds),
                                             SHAPE(cpu_short_holds), {0}};
    if (argc == 3) {
        removed = !strcmp(argv[2], "index_lock")   ? (void *)&index_lock
                  : !strcmp(argv[2], "stats_lock") ? (void *)&stats_lock
                  : !strcmp(argv[2], "table_lock") ? (void *)&table_lock
                                                   : NULL;
        CHECK(removed);
    }
    long started = now_ns();
    int status = run_scenario(shapes, argc == 3 ? 2 : argc, argv);
    printf("result %ld\n", now_ns() - started);
    return status;
}
