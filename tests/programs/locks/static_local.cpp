// victim() needs a static local while guilty() initialises it. Prints the nanoseconds of its wait.
#include "../blame/planted.h"

#include <atomic>

static std::atomic<bool> is_loading, is_asking;

PLANTED static int load()
{
    is_loading = true;
    while (!is_asking)
        usleep(200);
    sleep_ms(200);
    return getpid();
}

static inline __attribute__((always_inline)) int settings()
{
    static int loaded = load();
    return loaded;
}

PLANTED void *victim(void *unused)
{
    while (!is_loading)
        usleep(200);
    is_asking = true;
    long asked = now_ns();
    CHECK(settings());
    printf("%ld\n", now_ns() - asked);
    return unused;
}

PLANTED void guilty()
{
    CHECK(settings());
}

int main()
{
    pthread_t other = start(victim, nullptr);
    guilty();
    return pthread_join(other, nullptr);
}
