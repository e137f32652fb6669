/* Each scenario uses as much of one of the recorder's tables as its argument says. */
#include "../recorder/scenario.h"
#include "bounds.h"

#include <pthread.h>
#include <signal.h>

static volatile int sink;
static pthread_mutex_t *mutexes;

static void make_mutexes(long count)
{
    mutexes = calloc(count, sizeof *mutexes);
}

/* Holds them all at once, and releases them oldest or newest first. */
static void hold(char **arguments)
{
    long count = number(arguments[0]);
    int oldest_first = !strcmp(arguments[1], "oldest");
    make_mutexes(count);
    before_call();
    for (long i = 0; i < count; i++)
        pthread_mutex_lock(&mutexes[i]);
    work_inside();
    if (!strcmp(arguments[1], "never"))
        return;
    for (long i = 0; i < count; i++)
        pthread_mutex_unlock(&mutexes[oldest_first ? i : count - 1 - i]);
    after_call();
    print_bounds();
}

static void hold_recursively(char **arguments)
{
    static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    long count = number(arguments[0]);
    before_call();
    for (long i = 0; i < count; i++)
        pthread_mutex_lock(&recursive);
    for (long i = 1; i < count; i++)
        pthread_mutex_unlock(&recursive);
    work_inside();
    pthread_mutex_unlock(&recursive);
    after_call();
    print_bounds();
}

static void *release_first(void *unused)
{
    pthread_mutex_unlock(mutexes);
    return unused;
}

/* One lock, which another thread always releases. */
static void hand_over(char **arguments)
{
    make_mutexes(1);
    for (long i = number(arguments[0]); i--;) {
        pthread_t thread;
        pthread_mutex_lock(mutexes);
        pthread_create(&thread, NULL, release_first, NULL);
        pthread_join(thread, NULL);
    }
}

static long per_thread, locks_left;

static void *use_some_locks(void *unused)
{
    for (long i = 0; i < per_thread && locks_left; i++) {
        pthread_mutex_t *mutex = &mutexes[--locks_left];
        pthread_mutex_lock(mutex);
        pthread_mutex_unlock(mutex);
    }
    return unused;
}

static void use_locks(char **arguments)
{
    locks_left = number(arguments[0]);
    per_thread = number(arguments[1]);
    make_mutexes(locks_left);
    while (locks_left) {
        pthread_t thread;
        pthread_create(&thread, NULL, use_some_locks, NULL);
        pthread_join(thread, NULL);
    }
}

static void initialise(char **arguments)
{
    long count = number(arguments[0]);
    make_mutexes(count);
    while (count--)
        pthread_mutex_init(&mutexes[count], NULL);
}

MEASURED void inner(void)
{
    sink++;
}

MEASURED void recur(long depth)
{
    if (depth > 1)
        recur(depth - 1);
    sink++;
}

static void nest(char **arguments)
{
    recur(number(arguments[0]));
}

MEASURED void slow_call(long inner_calls)
{
    while (inner_calls--)
        inner();
    usleep(1000);
    sink++;
}

MEASURED void slow_lock(void *lock)
{
    usleep(1000);
    sink += lock != NULL;
}

MEASURED void slow_unlock(void *lock)
{
    sink -= lock != NULL;
}

static __attribute__((noinline)) void descend(long depth, long inner_calls)
{
    if (depth)
        descend(depth - 1, inner_calls);
    else
        slow_call(inner_calls);
    sink++;
}

static void call_slowly(char **arguments)
{
    descend(number(arguments[0]), number(arguments[1]));
}

/* With this many bytes of stack between the lock's caller and the next frame. */
static void lock_slowly(char **arguments)
{
    volatile char padding[number(arguments[0])];
    padding[0] = 0;
    slow_lock(&mutexes);
    slow_unlock(&mutexes);
    sink = padding[0] != 0;
}

static char signal_stack[1 << 16];
static long room;

static void call_with_little_room(int signal)
{
    volatile char padding[(char *)__builtin_frame_address(0) - signal_stack - room];
    padding[0] = (char)signal;
    inner();
    sink = padding[0] != 0;
}

/* Leaves this many bytes of a signal stack, though there is more memory below it. */
static void on_signal_stack(char **arguments)
{
    enum { BELOW = 16384 };
    room = BELOW + number(arguments[0]);
    sigaltstack(&(stack_t){.ss_sp = signal_stack + BELOW, .ss_size = sizeof signal_stack - BELOW},
                NULL);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = call_with_little_room, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
}

static pthread_barrier_t all_logged;

/* Reading its CPU time makes the kernel book that, as a switch would. */
MEASURED void short_call(long ns)
{
    for (long long until = now_ns() + ns; now_ns() < until;)
        continue;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0});
}

/* Short calls of a common function between short sleeps have no known cause, which asks for a log.
 */
static void *sleep_amid_work(void *unused)
{
    /* In turns, since a call that is preempted for long has a known cause. */
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    for (int i = 0; i < 200; i++)
        short_call(0);
    for (int i = 0; i < 22; i++) {
        usleep(1);
        short_call(30 * 1000);
    }
    usleep(2000);
    short_call(0);
    pthread_mutex_unlock(&turn);
    pthread_barrier_wait(&all_logged);
    return unused;
}

static void log_threads(char **arguments)
{
    long count = number(arguments[0]);
    pthread_t threads[count];
    pthread_barrier_init(&all_logged, NULL, count);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, sleep_amid_work, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

SCENARIOS(SCENARIO(hold), SCENARIO(hold_recursively), SCENARIO(hand_over), SCENARIO(use_locks),
          SCENARIO(initialise), SCENARIO(nest), SCENARIO(call_slowly), SCENARIO(lock_slowly),
          SCENARIO(on_signal_stack), SCENARIO(log_threads))
