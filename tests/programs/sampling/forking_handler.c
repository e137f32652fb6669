/* A signal handler forks at any instruction of a loop of calls, and each child goes on with it. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILDREN = 300, CALLS_OF_CHILD = 100, CHILD_LIMIT_S = 20 };

static volatile sig_atomic_t is_child, children, failed;

__attribute__((noinline)) int work(int value)
{
    __asm__ volatile("nop; nop; nop; nop; nop" : "+r"(value));
    return value + 1;
}

static void arm(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300}, NULL);
}

static void fork_and_wait(int number)
{
    pid_t child = fork();
    if (!child) {
        is_child = 1;
        signal(number, SIG_DFL);
        alarm(CHILD_LIMIT_S);
        /* A call in the handler must not pull the state from under the probe that it interrupted.
         */
        if (children % 2)
            work(number);
        return;
    }
    int status;
    waitpid(child, &status, 0);
    failed += status != 0;
    if (++children < CHILDREN)
        arm();
}

int main(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = fork_and_wait}, NULL);
    arm();
    for (int left = CALLS_OF_CHILD; children < CHILDREN && left; left -= is_child) {
        pthread_mutex_lock(&mutex);
        work(left);
        pthread_mutex_unlock(&mutex);
    }
    if (!is_child)
        printf("%d failed\n", failed);
    return 0;
}
