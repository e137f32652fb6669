/* footprint few|many THREADS CALLS: prints the KiB resident once each thread has made its calls. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_barrier_t done;
static long calls;

/* One site for each function, and blocks of any size. */
static void *from_few_sites(void *unused)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    uint32_t random = 1;
    for (long i = 0; i < calls; i += 4) {
        random = random * 1664525 + 1013904223;
        pthread_mutex_lock(&mutex);
        free(malloc(1 + (random >> 16 >> (random >> 8 & 15))));
        pthread_mutex_unlock(&mutex);
    }
    pthread_barrier_wait(&done);
    pause();
    return unused;
}

#define TIMES_5(statement) statement statement statement statement statement
#define TIMES_250(statement) TIMES_5(TIMES_5(TIMES_5(statement statement)))

/* 250 sites for malloc and 250 for free, and blocks of one size. */
static void *from_many_sites(void *unused)
{
    for (long i = 0; i < calls; i += 500) {
        TIMES_250(free(malloc(24));)
    }
    pthread_barrier_wait(&done);
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    long threads = strtol(argv[2], NULL, 10);
    calls = strtol(argv[3], NULL, 10);
    pthread_barrier_init(&done, NULL, threads + 1);
    for (pthread_t thread; threads--;)
        pthread_create(&thread, NULL, strcmp(argv[1], "many") ? from_few_sites : from_many_sites,
                       NULL);
    pthread_barrier_wait(&done);
    char line[128], *resident;
    FILE *pages = fopen("/proc/self/statm", "r");
    if (!pages || !fgets(line, sizeof line, pages))
        exit(1);
    strtol(line, &resident, 10);
    printf("result %ld\n", strtol(resident, NULL, 10) * getpagesize() / 1024);
    fclose(pages);
    return 0;
}
