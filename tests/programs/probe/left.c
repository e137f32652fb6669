/* Calls that are left by a jump or by their thread's end. Prints bounds on their total time. */
#include "../recorder/scenario.h"
#include "bounds.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

enum { ROUNDS = 3, STACK = 1 << 16 };

static volatile int sink;
static void (*volatile ending)(void);

MEASURED void *leaves(void *unused)
{
    work_inside();
    ending();
    sink++;
    return unused;
}

MEASURED void between(void)
{
    leaves(NULL);
    sink++;
}

static sigjmp_buf landing;

static void by_longjmp(void)
{
    longjmp(landing, 1);
}

static void by_bsd_longjmp(void)
{
    _longjmp(landing, 1);
}

static void on_signal(int signal)
{
    siglongjmp(landing, signal);
}

static void by_signal(void)
{
    static char stack[STACK];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static ucontext_t context;

static void by_setcontext(void)
{
    setcontext(&context);
}

MEASURED void outer(void)
{
    volatile int entered = 0;
    getcontext(&context);
    if (!entered++ && !sigsetjmp(landing, 1)) {
        before_call();
        between();
    }
    after_call();
}

static void jump(char **arguments)
{
    const char *how = arguments[0];
    ending = !strcmp(how, "longjmp")    ? by_longjmp
             : !strcmp(how, "_longjmp") ? by_bsd_longjmp
             : !strcmp(how, "signal")   ? by_signal
                                        : by_setcontext;
    for (int i = 0; i < ROUNDS; i++)
        outer();
    print_bounds();
}

static jmp_buf coroutine;

static void run_coroutine(void)
{
    if (!_setjmp(coroutine))
        _longjmp(landing, 1);
    work_inside();
    _longjmp(landing, 1);
}

static void visit_coroutine(void)
{
    if (!_setjmp(landing))
        _longjmp(coroutine, 1);
}

/* The coroutine's stack is part of this one, so a jump to it looks like one out of leaves(). */
static void switch_stacks(char **unused)
{
    char stack[STACK];
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&context, run_coroutine, 0);
    if (!_setjmp(landing))
        setcontext(&context);
    ending = visit_coroutine;
    before_call();
    leaves(unused);
    after_call();
    print_bounds();
}

static void by_exit(void)
{
    pthread_exit(NULL);
}

static void by_cancel(void)
{
    pthread_cancel(pthread_self());
    pause();
}

static void clean_up(void *unused)
{
    (void)unused;
    after_call();
}

static void *under_handler(void *function)
{
    pthread_cleanup_push(clean_up, NULL);
    ((void *(*)(void *))function)(NULL);
    pthread_cleanup_pop(0);
    return NULL;
}

static pthread_key_t key;

static void set_key(void)
{
    pthread_setspecific(key, &key);
    pthread_exit(NULL);
}

static void *indirectly(void *unused)
{
    between();
    sink++;
    return unused;
}

static void end_thread(char **arguments)
{
    const char *how = arguments[0], *from = arguments[1];
    int is_start = !strcmp(from, "start");
    ending = is_start ? set_key : !strcmp(how, "exit") ? by_exit : by_cancel;
    pthread_key_create(&key, clean_up);
    for (int i = 0; i < ROUNDS; i++) {
        pthread_t thread;
        before_call();
        pthread_create(&thread, NULL, is_start ? leaves : under_handler,
                       strcmp(from, "handler") ? (void *)indirectly : (void *)leaves);
        pthread_join(thread, NULL);
    }
    print_bounds();
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t locked;

static void clean_up_and_unlock(void *unused)
{
    clean_up(unused);
    pthread_mutex_unlock(&mutex);
}

static void *wait_for_ever(void *unused)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    sem_post(&locked);
    pthread_cleanup_push(clean_up_and_unlock, NULL);
    before_call();
    while (sink >= 0)
        pthread_cond_wait(&never, &mutex);
    pthread_cleanup_pop(0);
    return unused;
}

static void cancel_wait(char **unused)
{
    sem_init(&locked, 0, 0);
    for (int i = 0; i < ROUNDS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, wait_for_ever, unused);
        sem_wait(&locked);
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
        work_inside();
        pthread_cancel(thread);
        pthread_join(thread, NULL);
    }
    print_bounds();
}

SCENARIOS(SCENARIO(jump), SCENARIO(switch_stacks), SCENARIO(end_thread), SCENARIO(cancel_wait))
