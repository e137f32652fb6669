// Two locks behind one class. Few of the holds cause nearly all of the waiting.
#include <atomic>
#include <pthread.h>
#include <thread>
#include <unistd.h>

#define APART __attribute__((noinline))

namespace port
{
class Mutex
{
  public:
    APART Mutex()
    {
        pthread_mutex_init(&mutex, nullptr);
    }
    APART void Lock()
    {
        pthread_mutex_lock(&mutex);
    }
    APART void Unlock()
    {
        pthread_mutex_unlock(&mutex);
    }

  private:
    pthread_mutex_t mutex;
};
} // namespace port

static std::atomic<int> held, served;

APART port::Mutex *open_table()
{
    return new port::Mutex; /* in open_table */
}

APART port::Mutex *open_log()
{
    return new port::Mutex; /* in open_log */
}

APART void compact(port::Mutex *mutex)
{
    mutex->Lock();
    held++;
    usleep(20000);
    mutex->Unlock(); /* in compact */
}

APART void touch(port::Mutex *mutex)
{
    mutex->Lock();
    mutex->Unlock();
}

APART void look_up(port::Mutex *mutex)
{
    mutex->Lock(); /* in look_up */
    mutex->Unlock();
}

int main()
{
    const int rounds = 10;
    port::Mutex *table = open_table(), *log = open_log();
    std::thread reader([table] {
        for (; served < rounds; served++) {
            while (held == served)
                usleep(100);
            look_up(table);
        }
    });
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < 1000; i++)
            touch(table);
        touch(log);
        compact(table);
        while (served == round)
            usleep(100);
    }
    reader.join();
}
