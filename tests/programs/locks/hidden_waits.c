/* Waits for a lock that are no call to take it, and holds that another thread ends. */
#include "duel.h"

#include <semaphore.h>
#include <threads.h>

enum { HERD = 3, MESSAGES = 200 };

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    int parked, ready;
};

static struct queue own = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0},
                    *queue = &own;
static clockid_t clock_of_deadline;

PLANTED static void *consume(void *unused)
{
    pthread_mutex_lock(&queue->lock);
    queue->parked++;
    while (!queue->ready)
        pthread_cond_wait(&queue->filled, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
    return unused;
}

/* Tries never wait, so the only waiting is that after the wake-up. */
PLANTED static void lock_once_parked(int count)
{
    for (;; usleep(1000)) {
        if (pthread_mutex_trylock(&queue->lock))
            continue;
        if (queue->parked >= count)
            return;
        pthread_mutex_unlock(&queue->lock);
    }
}

PLANTED static void produce(int signals, int inside_ms, int outside_ms)
{
    lock_once_parked(HERD);
    queue->ready = 1;
    if (outside_ms)
        pthread_mutex_unlock(&queue->lock);
    for (int i = 0; i < signals; i++)
        pthread_cond_signal(&queue->filled);
    if (!signals)
        pthread_cond_broadcast(&queue->filled);
    sleep_ms(inside_ms + outside_ms);
    if (!outside_ms)
        pthread_mutex_unlock(&queue->lock);
    NO_TAIL_CALL();
}

static void wake_herd(int signals, int inside_ms, int outside_ms)
{
    pthread_t herd[HERD];
    for (int i = 0; i < HERD; i++)
        herd[i] = start(consume, NULL);
    sleep_ms(HOLD_MS);
    produce(signals, inside_ms, outside_ms);
    for (int i = 0; i < HERD; i++)
        pthread_join(herd[i], NULL);
}

static void broadcast(void)
{
    wake_herd(0, HOLD_MS, 0);
}

static void signals(void)
{
    wake_herd(10 * HERD, HOLD_MS, 0);
}

static void signal_after_release(void)
{
    wake_herd(0, 0, HOLD_MS);
}

static void broadcast_to_processes(void)
{
    pthread_mutexattr_t mutex;
    pthread_condattr_t condition;
    pthread_mutexattr_init(&mutex);
    pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
    pthread_condattr_init(&condition);
    pthread_condattr_setpshared(&condition, PTHREAD_PROCESS_SHARED);
    queue = (struct queue *)shared_arena(-1);
    pthread_mutex_init(&queue->lock, &mutex);
    pthread_cond_init(&queue->filled, &condition);
    for (int i = 0; i < HERD; i++)
        if (!fork())
            exit(consume(NULL) != NULL);
    sleep_ms(HOLD_MS);
    produce(0, HOLD_MS, 0);
    reap();
}

PLANTED static void *time_out(void *until)
{
    pthread_mutex_lock(&queue->lock);
    clock_gettime(clock_of_deadline, until);
    ((struct timespec *)until)->tv_sec++;
    queue->parked++;
    while (!pthread_cond_clockwait(&queue->filled, &queue->lock, clock_of_deadline, until))
        continue;
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

/* Only the part of the hold after the deadline keeps the sleeper waiting. */
PLANTED static void hold_past_deadline(void)
{
    struct timespec until;
    pthread_t sleeper = start(time_out, &until);
    lock_once_parked(1);
    clock_nanosleep(clock_of_deadline, TIMER_ABSTIME, &until, NULL);
    sleep_ms(HOLD_MS);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(sleeper, NULL);
}

static void hold_past_monotonic_deadline(void)
{
    clock_of_deadline = CLOCK_MONOTONIC;
    hold_past_deadline();
}

pthread_once_t loaded = PTHREAD_ONCE_INIT;
once_flag c11_loaded = ONCE_FLAG_INIT;
static struct arena meeting;

static void load(void)
{
    meeting.step++;
    await_step(&meeting, 1 + HERD);
    sleep_ms(HOLD_MS);
}

PLANTED static void *latecomer(void *is_c11)
{
    await_step(&meeting, 1);
    meeting.step++;
    is_c11 ? call_once(&c11_loaded, load) : (void)pthread_once(&loaded, load);
    NO_TAIL_CALL();
    return NULL;
}

PLANTED static void loader(void *is_c11)
{
    pthread_t others[HERD];
    for (int i = 0; i < HERD; i++)
        others[i] = start(latecomer, is_c11);
    for (int i = 0; i < 1000; i++)
        is_c11 ? call_once(&c11_loaded, load) : (void)pthread_once(&loaded, load);
    for (int i = 0; i < HERD; i++)
        pthread_join(others[i], NULL);
    CHECK(meeting.step == 1 + HERD);
}

static void once(void)
{
    loader(NULL);
}

static void c11_once(void)
{
    loader(&c11_loaded);
}

pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t checked_gate = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static void *finish(void *mutex)
{
    await_step(&meeting, 1);
    sleep_ms(HOLD_MS);
    pthread_mutex_unlock(mutex);
    return NULL;
}

PLANTED static void *next_job(void *mutex)
{
    meeting.step++;
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
    return NULL;
}

PLANTED static void hand_over(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        meeting.step = 0;
        pthread_mutex_lock(&gate);
        pthread_t finisher = start(finish, &gate), follower = start(next_job, &gate);
        pthread_join(finisher, NULL);
        pthread_join(follower, NULL);
    }
}

/* The other thread's release is refused, so the hold goes on. */
PLANTED static void hand_over_in_vain(void)
{
    pthread_mutex_lock(&checked_gate);
    pthread_t finisher = start(finish, &checked_gate), follower = start(next_job, &checked_gate);
    pthread_join(finisher, NULL);
    sleep_ms(2 * HOLD_MS);
    pthread_mutex_unlock(&checked_gate);
    pthread_join(follower, NULL);
}

static sem_t empty, full;

static void *receive(void *unused)
{
    for (int i = 0; i < MESSAGES; i++) {
        sem_wait(&full);
        sem_post(&empty);
    }
    return unused;
}

static void mailbox(void)
{
    sem_init(&empty, 0, 1);
    sem_init(&full, 0, 0);
    pthread_t receiver = start(receive, NULL);
    for (int i = 0; i < MESSAGES; i++) {
        sem_wait(&empty);
        usleep(100);
        sem_post(&full);
    }
    pthread_join(receiver, NULL);
}

int main(int argc, char **argv)
{
#define SCENARIO(name) \
    {                  \
#name, name    \
    }
    static const struct scenario scenarios[] = {SCENARIO(broadcast),
                                                SCENARIO(signals),
                                                SCENARIO(signal_after_release),
                                                SCENARIO(broadcast_to_processes),
                                                SCENARIO(hold_past_deadline),
                                                SCENARIO(hold_past_monotonic_deadline),
                                                SCENARIO(once),
                                                SCENARIO(c11_once),
                                                SCENARIO(hand_over),
                                                SCENARIO(hand_over_in_vain),
                                                SCENARIO(mailbox),
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
