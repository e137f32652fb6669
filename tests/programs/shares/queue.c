/* For each line on stdin: one thread waits 100 ms for a lock, and then there is an answer. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;

static void *take_turn(void *unused)
{
    pthread_mutex_lock(&queue_lock);
    pthread_mutex_unlock(&queue_lock);
    return unused;
}

int main(void)
{
    for (char line[8]; puts("ready") >= 0 && !fflush(stdout) && fgets(line, sizeof line, stdin);) {
        pthread_t other;
        pthread_mutex_lock(&queue_lock);
        pthread_create(&other, NULL, take_turn, NULL);
        usleep(100000);
        pthread_mutex_unlock(&queue_lock);
        pthread_join(other, NULL);
    }
}
