/* Takes a library's two locks in both orders: reopen LIBRARY [closing it in between] */
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

#ifdef LIBRARY
pthread_mutex_t locks[2];
#else
int main(int count, char **arguments)
{
    for (int first = 0; first < 2; first++) {
        void *library = dlopen(arguments[1], RTLD_NOW);
        pthread_mutex_t *locks = library ? dlsym(library, "locks") : NULL;
        if (!locks)
            return 1;
        pthread_mutex_lock(&locks[first]);
        pthread_mutex_lock(&locks[!first]);
        pthread_mutex_unlock(&locks[!first]);
        pthread_mutex_unlock(&locks[first]);
        if (count > 2)
            dlclose(library);
    }
    return 0;
}
#endif
