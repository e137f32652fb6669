/* Waits that end in unusual ways, and then ordinary ones whose numbers must not suffer. */
#include "duel.h"

#include <errno.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>

static atomic_int step;

static void await(int wanted)
{
    while (step < wanted)
        usleep(200);
}

static void pause_for_test(void)
{
    puts("ready");
    fflush(stdout);
    CHECK(getchar() == '\n');
}

static void *sleep_on_word(void *word)
{
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 2, NULL);
    return NULL;
}

/* The sleeper is moved to another word first, so the page is unreadable before it wakes. */
static void unmapped_futex(void)
{
    static int elsewhere;
    int *word = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *word = 2;
    pthread_t sleeper = start(sleep_on_word, word);
    while (syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 1, &elsewhere, 2) != 1)
        usleep(200);
    mprotect(word, 4096, PROT_NONE);
    CHECK(syscall(SYS_futex, &elsewhere, FUTEX_WAKE_PRIVATE, 1) == 1);
    pthread_join(sleeper, NULL);
}

static pthread_once_t loaded = PTHREAD_ONCE_INIT;

static void load_in_vain(void)
{
    step = 1;
    await(2);
    sleep_ms(HOLD_MS);
    pthread_exit(NULL);
}

static void load_slowly(void)
{
    sleep_ms(10L * HOLD_MS);
}

PLANTED static void *quitter(void *unused)
{
    pthread_once(&loaded, load_in_vain);
    return unused;
}

PLANTED static void once_given_up(void)
{
    pthread_t first = start(quitter, NULL);
    await(1);
    step = 2;
    pthread_once(&loaded, load_slowly);
    pthread_join(first, NULL);
}

static sem_t *make_semaphore(sem_t *semaphore, int value)
{
    sem_init(semaphore, 0, value);
    return semaphore;
}

/* One site for all waits, so that dead semaphores pass their record on. */
PLANTED static int take(sem_t *semaphore, long patience_s)
{
    struct timespec until = {time(NULL) + patience_s, 0};
    int result = sem_timedwait(semaphore, &until);
    NO_TAIL_CALL();
    return result;
}

PLANTED static void *hold_semaphore(void *semaphore)
{
    for (int round = 0; round < ROUNDS; round++) {
        await(3 * round);
        CHECK(!take(semaphore, 1000));
        step++;
        await(3 * round + 2);
        sleep_ms(HOLD_MS);
        sem_post(semaphore);
    }
    return NULL;
}

static void semaphore_after_time_outs(void)
{
    enum { DEAD = 20 };
    sem_t *semaphores = calloc(DEAD + 1, sizeof *semaphores);
    for (int i = 0; i < DEAD; i++) {
        CHECK(take(make_semaphore(&semaphores[i], 0), -1) && errno == ETIMEDOUT);
        sem_destroy(&semaphores[i]);
    }
    sem_t *semaphore = make_semaphore(&semaphores[DEAD], 1);
    pthread_t holder = start(hold_semaphore, semaphore);
    for (int round = 0; round < ROUNDS; round++) {
        await(3 * round + 1);
        step++;
        CHECK(!take(semaphore, 1000));
        sem_post(semaphore);
        step++;
    }
    pthread_join(holder, NULL);
    free(semaphores);
}

PLANTED void latch_take(atomic_int *word)
{
    while (atomic_exchange(word, 1))
        usleep(100);
}

PLANTED void latch_give(atomic_int *word)
{
    *word = 0;
    usleep(0);
}

static void use_alone(atomic_int *latch)
{
    for (int i = 0; i < 1000; i++) {
        latch_take(latch);
        latch_give(latch);
    }
}

static void shared_latch_given_while_paused(void)
{
    atomic_int *latch = (atomic_int *)shared_arena(-1)->lock;
    latch_take(latch);
    pause_for_test();
    latch_give(latch);
    pause_for_test();
    use_alone(latch);
}

static void waiter_killed(void)
{
    atomic_int *latch = (atomic_int *)shared_arena(-1)->lock;
    latch_take(latch);
    pid_t waiter = fork();
    if (!waiter)
        latch_take(latch);
    sleep_ms(HOLD_MS);
    kill(waiter, SIGKILL);
    waitpid(waiter, NULL, 0);
    latch_give(latch);
    use_alone(latch);
}

static void *await_event(void *word)
{
    while (*(atomic_int *)word == 2)
        syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 2, NULL);
    return NULL;
}

static void futex_event(void)
{
    atomic_int word = 2;
    pthread_t waiter = start(await_event, &word);
    sleep_ms(HOLD_MS);
    word = 0;
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
    pthread_join(waiter, NULL);
}

static void *escape[5];

static void jump_out(int signal)
{
    (void)signal;
    __builtin_longjmp(escape, 1);
}

static void *hold_latch(void *latch)
{
    latch_take(latch);
    step = 1;
    await(2);
    latch_give(latch);
    return NULL;
}

/* No function of libc's sees this jump. */
static void latch_wait_left(void)
{
    static atomic_int latch, other;
    static pthread_t holder;
    holder = start(hold_latch, &latch);
    await(1);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = jump_out}, NULL);
    if (!__builtin_setjmp(escape)) {
        alarm(1);
        latch_take(&latch);
    }
    /* The next call at the same depth shows that the wait has gone. */
    latch_give(&other);
    step = 2;
    pthread_join(holder, NULL);
    use_alone(&latch);
}

static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

static void unlock(void *held)
{
    pthread_mutex_unlock(held);
}

static void *sleep_for_ever(void *shared)
{
    pthread_mutex_lock(shared);
    pthread_cleanup_push(unlock, shared);
    step++;
    for (;;)
        pthread_cond_wait(&condition, shared);
    pthread_cleanup_pop(1);
}

static void cancelled_condition(void)
{
    pthread_mutex_t *shared = (pthread_mutex_t *)shared_arena(-1)->lock;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(shared, &attributes);
    pthread_t sleeper = start(sleep_for_ever, shared);
    await(1);
    pthread_mutex_lock(shared);
    pthread_mutex_unlock(shared);
    pthread_cancel(sleeper);
    pthread_join(sleeper, NULL);
    pause_for_test();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"unmapped_futex", unmapped_futex},
        {"once_given_up", once_given_up},
        {"semaphore_after_time_outs", semaphore_after_time_outs},
        {"shared_latch_given_while_paused", shared_latch_given_while_paused},
        {"waiter_killed", waiter_killed},
        {"futex_event", futex_event},
        {"latch_wait_left", latch_wait_left},
        {"cancelled_condition", cancelled_condition},
        {NULL, NULL},
    };
    return run_scenario(scenarios, argc, argv);
}
