// A plugin that allocates and locks a hundred times, and a host that opens it with RTLD_DEEPBIND.
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <pthread.h>

using freer = void (*)(void *);

#ifdef PLUGIN
static void *volatile block;
static long *volatile cell;

extern "C" freer work()
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    for (int i = 0; i < 100; i++) {
        pthread_mutex_lock(&mutex);
        block = calloc(1, 10);
        free(block);
        cell = new long;
        delete cell;
        pthread_cond_signal(&condition);
        pthread_mutex_unlock(&mutex);
    }
    return free;
}
#else
int main(int, char **argv)
{
    void *plugin = dlopen(argv[1], RTLD_LAZY | RTLD_DEEPBIND);
    printf("same free: %d\n", ((freer(*)())dlsym(plugin, "work"))() == free);
    return dlclose(plugin);
}
#endif
