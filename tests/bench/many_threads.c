/* many_threads alive|named|in_turn COUNT: each thread makes a few calls. */
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static pthread_barrier_t all_alive;
static bool in_turn, named;

static void *work(void *unused)
{
    free(malloc(100));
    if (!in_turn)
        pthread_barrier_wait(&all_alive);
    if (named)
        pthread_setname_np(pthread_self(), "worker");
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    in_turn = !strcmp(argv[1], "in_turn");
    named = !strcmp(argv[1], "named");
    long count = strtol(argv[2], NULL, 10);
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, (size_t)2 * PTHREAD_STACK_MIN);
    pthread_barrier_init(&all_alive, NULL, count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], &small, work, NULL) ||
            (in_turn && pthread_join(threads[i], NULL)))
            abort();
    for (long i = 0; !in_turn && i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return 0;
}
