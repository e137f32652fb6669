/* threaded_host THREADS PLUGIN: opens it once that many further threads have allocated. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static void *allocate(void *unused)
{
    void *volatile block = malloc(1);
    free(block);
    return unused;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < atoi(argv[1]); i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, allocate, NULL);
        pthread_join(thread, NULL);
    }
    return !dlopen(argv[argc - 1], RTLD_NOW);
}
