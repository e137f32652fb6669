// A Cache takes the address of a Parser, and only the Cache's mutex is fought over for long.
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <new>
#include <thread>
#include <unistd.h>

static std::atomic<bool> is_asking;

static void ask(std::mutex *mutex)
{
    is_asking = true;
    std::lock_guard<std::mutex> hold(*mutex);
}

static inline __attribute__((always_inline)) void fight(std::mutex *mutex, int us)
{
    is_asking = false;
    mutex->lock();
    std::thread other(ask, mutex);
    while (!is_asking)
        usleep(200);
    usleep(us);
    mutex->unlock();
    other.join();
}

__attribute__((noinline)) void parse(std::mutex *mutex, bool is_fought_over)
{
    for (int i = 0; i < 1000; i++)
        std::lock_guard<std::mutex> hold(*mutex);
    if (is_fought_over)
        fight(mutex, 50000);
}

__attribute__((noinline)) void fill_cache(std::mutex *mutex)
{
    fight(mutex, 200000);
}

int main(int argc, char **)
{
    void *first = malloc(1000);
    parse(new (first) std::mutex, argc > 1);
    auto address = reinterpret_cast<uintptr_t>(first);
    free(first);
    void *second = malloc(1000);
    fill_cache(new (second) std::mutex);
    bool is_same = reinterpret_cast<uintptr_t>(second) == address;
    free(second);
    return is_same ? 0 : 3;
}
