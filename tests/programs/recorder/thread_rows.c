/* Crowds of threads that come and go, some of which matter. */
#include "scenario.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;

static void run(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, body, argument) && !pthread_join(thread, NULL));
}

static void *ordinary(void *unused)
{
    pthread_mutex_lock(&shared_lock);
    mark(10);
    pthread_mutex_unlock(&shared_lock);
    return unused;
}

static void *busy(void *calls)
{
    CHECK(!pthread_setname_np(pthread_self(), "busy"));
    mark((long)calls);
    return NULL;
}

/* One call, which takes 50 ms. */
static void *slow(void *unused)
{
    CHECK(!pthread_setname_np(pthread_self(), "slow"));
    sem_t never;
    struct timespec until;
    CHECK(!sem_init(&never, 0, 0) && !clock_gettime(CLOCK_REALTIME, &until));
    until.tv_nsec += 50 * 1000 * 1000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    CHECK(sem_timedwait(&never, &until));
    return unused;
}

/* One quick call, of a function that no other thread uses. */
static void *lone(void *unused)
{
    CHECK(!pthread_setname_np(pthread_self(), "lone"));
    free(memalign(64, 64));
    return unused;
}

/* THREADS PLACE: ordinary threads one after another, and before the PLACEth three that matter. */
static void in_turn(char **arguments)
{
    for (long i = 0; i < number(arguments[0]); i++) {
        if (i == number(arguments[1])) {
            run(busy, (void *)490000);
            run(slow, NULL);
            run(lone, NULL);
        }
        run(ordinary, NULL);
    }
}

/* The same in a child, whose parent has had many threads. */
static void in_child(char **arguments)
{
    for (int i = 0; i < 300; i++)
        run(ordinary, NULL);
    int status = -1;
    if (fork())
        CHECK(wait(&status) > 0 && !status);
    else
        in_turn(arguments);
}

/* THREADS: every 40th makes 50 times the calls of the others. */
static void some_busy(char **arguments)
{
    for (long i = 1; i <= number(arguments[0]); i++)
        run(i % 40 ? ordinary : busy, (void *)500);
}

__attribute__((noinline)) void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        CHECK(munmap(memset(mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0), 1, 1), 1) ==
              0);
    __asm__ volatile("");
}

static void *recurse(void *unused)
{
    descend(4);
    return unused;
}

/* THREADS: each takes one page fault, five calls deep. */
static void recursing(char **arguments)
{
    for (long left = number(arguments[0]); left--;)
        run(recurse, NULL);
}

/* FILE: 1,000 ordinary threads. Just before they begin to share a row, FILE fills its device. */
static void short_of_room(char **arguments)
{
    static const char zeros[4096];
    int filler = creat(arguments[0], 0600);
    for (int i = 0; i < 1000; i++) {
        while (i == 129 && write(filler, zeros, sizeof zeros) > 0)
            continue;
        run(ordinary, NULL);
    }
}

/* For each line: 400 ordinary threads. */
static void on_request(char **arguments)
{
    (void)arguments;
    while (getchar() != EOF) {
        for (int i = 0; i < 400; i++)
            run(ordinary, NULL);
        CHECK(puts("done") > 0 && !fflush(stdout));
    }
}

static pthread_barrier_t all_attached;

static void *stay(void *calls)
{
    mark((long)calls);
    pthread_barrier_wait(&all_attached);
    pause();
    return NULL;
}

/* THREADS: the Nth makes N calls, and is then named N by the first. They stay until killed. */
static void named_by_another(char **arguments)
{
    long count = number(arguments[0]);
    pthread_t *threads = calloc(count, sizeof *threads);
    for (int i = 0; i < 300; i++)
        run(lone, NULL);
    CHECK(!pthread_barrier_init(&all_attached, NULL, count + 1));
    for (long i = 0; i < count; i++)
        CHECK(!pthread_create(&threads[i], NULL, stay, (void *)(i + 1)));
    pthread_barrier_wait(&all_attached);
    for (long i = 0; i < count; i++) {
        char name[24];
        snprintf(name, sizeof name, "%ld", i + 1);
        CHECK(!pthread_setname_np(threads[i], name));
    }
    free(threads);
    CHECK(puts("done") > 0 && !fflush(stdout));
    pause();
}

SCENARIOS(SCENARIO(in_turn), SCENARIO(in_child), SCENARIO(some_busy), SCENARIO(recursing),
          SCENARIO(short_of_room), SCENARIO(on_request), SCENARIO(named_by_another))
