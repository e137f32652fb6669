/* A thread waits for a lock, inside wait_for_turn(), from "ready" until a line comes on stdin. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noinline)) static void warm_up(void)
{
    usleep(300000);
}

__attribute__((noinline)) static void *wait_for_turn(void *unused)
{
    warm_up();
    pthread_mutex_lock(&turn);
    pthread_mutex_unlock(&turn);
    return unused;
}

int main(void)
{
    pthread_t other;
    pthread_mutex_lock(&turn);
    pthread_create(&other, NULL, wait_for_turn, NULL);
    while (__atomic_load_n(&turn.__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(1000);
    puts("ready");
    fflush(stdout);
    getchar();
    pthread_mutex_unlock(&turn);
    pthread_join(other, NULL);
}
