/* threaded SCENARIO: what takes a second thread to go wrong. */
#include "keep.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GROWERS = 8, SPIKE = 100 * 1000 * 1000, MIB = 1 << 20 };

static atomic_bool is_over;

static void *grow(void *unused)
{
    while (!is_over)
        kept(malloc(8));
    return unused;
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

/* Others keep making new peaks while one large block comes and goes. */
SITE int spike(void)
{
    pthread_t threads[GROWERS];
    for (int i = 0; i < GROWERS; i++)
        pthread_create(&threads[i], NULL, grow, NULL);
    usleep(20000);
    free(kept(malloc(SPIKE)));
    is_over = true;
    for (int i = 0; i < GROWERS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

/* As redis does, it holds one lock whenever it allocates. */
SITE int fill_under_lock(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_create(&(pthread_t){0}, NULL, idle, NULL);
    pthread_mutex_lock(&lock);
    for (int i = 0; i < 60; i++) {
        memset(kept(malloc(MIB)), 1, MIB);
        usleep(10000);
    }
    return 0;
}

/* Its first child is the new namespace's init. */
SITE int enter_pid_namespace(void)
{
    pthread_create(&(pthread_t){0}, NULL, idle, NULL);
    if (unshare(CLONE_NEWPID))
        return 2;
    usleep(10000);
    free(kept(malloc(MIB)));
    int status = 0;
    pid_t child = fork();
    if (!child)
        _exit(getpid() != 1);
    return child < 0 || wait(&status) < 0 || status;
}

int main(int count, char **arguments)
{
    if (count != 2)
        return 2;
    return !strcmp(arguments[1], "spike")    ? spike()
           : !strcmp(arguments[1], "locked") ? fill_under_lock()
                                             : enter_pid_namespace();
}
