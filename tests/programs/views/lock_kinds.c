/* A lock of each way of being named, a condition wait and a once. -DMOVED moves them all. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef MOVED
#line 500
enum { PADDING = 4096 };
#else
enum { PADDING = 8 };
#endif

struct {
    char padding[PADDING];
    pthread_mutex_t lock;
} server;

static pthread_mutex_t herd_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t herd = PTHREAD_COND_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_t follower;
static int stage;

__attribute__((noinline)) static void use(pthread_mutex_t *lock)
{
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
}

__attribute__((noinline)) static void make(pthread_mutex_t *lock)
{
    if (pthread_mutex_init(lock, NULL))
        abort();
}

static void set_up(void);

static void *follow(void *unused)
{
    pthread_once(&once, set_up);
    pthread_mutex_lock(&herd_lock);
    stage = 1;
    while (stage == 1)
        pthread_cond_wait(&herd, &herd_lock);
    pthread_mutex_unlock(&herd_lock);
    use(&herd_lock);
    return unused;
}

static void set_up(void)
{
    pthread_create(&follower, NULL, follow, NULL);
    usleep(50000);
}

int main(void)
{
    pthread_mutex_t *heap = calloc(2 + PADDING, sizeof(pthread_mutex_t));
    make(&heap[0]);
    use(&heap[0]);
    use(&heap[1]);
    use(&server.lock);
    pthread_once(&once, set_up);
    for (int woken = 0; !woken; usleep(1000)) {
        pthread_mutex_lock(&herd_lock);
        woken = stage;
        if (woken) {
            stage = 2;
            pthread_cond_signal(&herd);
            usleep(50000);
        }
        pthread_mutex_unlock(&herd_lock);
    }
    pthread_join(follower, NULL);
    free(heap);
    return 0;
}
