// An absl::Mutex parks its waiters on futexes of their own, as its condition variable does.
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <thread>
#include <unistd.h>

static absl::Mutex ledger;
static absl::CondVar posted;
static std::atomic<bool> is_asking;

__attribute__((noinline)) void victim()
{
    is_asking = true;
    ledger.Lock();
    ledger.Unlock();
    asm volatile("");
}

__attribute__((noinline)) void guilty()
{
    ledger.Lock();
    std::thread other(victim);
    while (!is_asking)
        usleep(200);
    usleep(100000);
    ledger.Unlock();
    other.join();
}

int main()
{
    guilty();
    ledger.Lock();
    posted.WaitWithTimeout(&ledger, absl::Milliseconds(400));
    ledger.Unlock();
}
