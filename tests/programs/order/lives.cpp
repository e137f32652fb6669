// Locks that come and go with no call of their own: lives SCENARIO [COUNT]
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <mutex>
#include <string>
#include <sys/time.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define OPAQUE extern "C" __attribute__((noinline))

#ifdef OWN_DELETE
void *operator new(size_t size)
{
    return malloc(size);
}

void operator delete(void *block) noexcept
{
    free(block);
}

void operator delete(void *block, size_t) noexcept
{
    free(block);
}
#endif

std::mutex first, second, in_handler[2];
static std::atomic<long> work;

template <size_t offset> struct Account {
    char before[offset];
    std::mutex mutex;
};

OPAQUE void deposit(std::mutex &outer, std::mutex &inner)
{
    std::lock_guard<std::mutex> a(outer);
    std::lock_guard<std::mutex> b(inner);
    work += 1;
}

OPAQUE void withdraw(std::mutex &outer, std::mutex &inner)
{
    std::lock_guard<std::mutex> a(outer);
    std::lock_guard<std::mutex> b(inner);
    work += 2;
}

static void invert(std::mutex &a, std::mutex &b)
{
    std::thread([&] { deposit(a, b); }).join();
    std::thread([&] { withdraw(b, a); }).join();
}

static void invert_on_heap()
{
    auto a = std::make_unique<Account<8>>(), b = std::make_unique<Account<8>>();
    invert(a->mutex, b->mutex);
}

// Fails unless the allocator gives an address back, without which it would show nothing.
template <size_t offset> static void swap_roles()
{
    std::vector<std::pair<void *, void *>> seen;
    seen.reserve(64);
    for (int round = 0; round < 64; round++) {
        auto a = std::make_unique<Account<offset>>(), b = std::make_unique<Account<offset>>();
        for (auto [outer, inner] : seen) {
            if (outer == a.get() && inner == b.get())
                std::swap(a, b);
            if (outer == b.get() && inner == a.get())
                return withdraw(a->mutex, b->mutex);
        }
        deposit(a->mutex, b->mutex);
        seen.emplace_back(a.get(), b.get());
    }
    abort();
}

static void reuse_after_realloc()
{
    void *block = malloc(2000);
    auto *locks = new (block) std::mutex[2];
    deposit(locks[0], locks[1]);
    void *same = realloc(block, 1000);
    locks = new (same) std::mutex[2];
    withdraw(locks[1], locks[0]);
    free(same);
}

// A lock that is initialised by a call but never destroyed, and then a std::mutex in its place.
static void succeed_initialised(size_t offset)
{
    auto *block = static_cast<char *>(malloc(offset + sizeof(std::mutex)));
    void *place = block + offset;
    pthread_mutex_init(static_cast<pthread_mutex_t *>(place), nullptr);
    deposit(first, *static_cast<std::mutex *>(place));
    free(block);
    block = static_cast<char *>(malloc(offset + sizeof(std::mutex)));
    if (block + offset != place)
        abort();
    withdraw(*new (block + offset) std::mutex, first);
    free(block);
}

OPAQUE void use_stack(bool forwards)
{
    std::mutex a, b;
    forwards ? deposit(a, b) : withdraw(b, a);
}

static void churn(long count)
{
    for (long i = 0; i < count; i++) {
        // Blocks of many sizes, so that the addresses vary.
        void *block = malloc(sizeof(std::mutex) + i % 997 * 8);
        auto *lock = new (static_cast<char *>(block) + i % 997 * 8) std::mutex;
        if (i % 2) {
            deposit(first, *lock);
        } else {
            std::lock_guard<std::mutex> guard(*lock);
            deposit(first, second);
        }
        free(block);
    }
}

static void print_private_memory()
{
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word;)
        if (word == "RssAnon:" && status >> word)
            puts(word.c_str());
}

static void churn_under_signals(long count)
{
    signal(SIGALRM, [](int) {
        deposit(in_handler[0], in_handler[1]);
        pthread_mutex_init(in_handler[1].native_handle(), nullptr);
    });
    itimerval often = {{0, 100}, {0, 100}}, never = {};
    setitimer(ITIMER_REAL, &often, nullptr);
    churn(count);
    setitimer(ITIMER_REAL, &never, nullptr);
}

static void churn_in_threads(long count)
{
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++)
        threads.emplace_back([count] {
            while (work < count)
                swap_roles<8>();
        });
    for (auto &thread : threads)
        thread.join();
}

int main(int argc, char **argv)
{
    std::string scenario = argv[1];
    long count = argc > 2 ? std::stol(argv[2]) : 1;
    if (scenario == "globals") {
        invert(first, second);
    } else if (scenario == "heap") {
        while (count--)
            invert_on_heap();
    } else if (scenario == "swapped") {
        swap_roles<8>();
        swap_roles<5000>();
    } else if (scenario == "large") {
        swap_roles<100000>();
    } else if (scenario == "realloc") {
        reuse_after_realloc();
    } else if (scenario == "initialised") {
        succeed_initialised(count);
    } else if (scenario == "scoped") {
        std::thread([] { std::scoped_lock both(first, second); }).join();
        std::thread([] { std::scoped_lock both(second, first); }).join();
    } else if (scenario == "stack") {
        use_stack(true);
        use_stack(false);
    } else if (scenario == "thread's stack") {
        std::thread([] {
            std::mutex a, b;
            invert(a, b);
        }).join();
    } else if (scenario == "fork") {
        deposit(first, second);
        for (; count--; wait(nullptr))
            if (!fork())
                return invert(first, second), 0;
    } else if (scenario == "told") {
        for (dprintf(STDOUT_FILENO, "ready\n"); getchar() != EOF;
             dprintf(STDOUT_FILENO, "done\n")) {
            swap_roles<5000>();
            invert_on_heap();
        }
    } else if (scenario == "churn") {
        churn(count / 10);
        print_private_memory();
        churn(count);
        print_private_memory();
        invert_on_heap();
    } else if (scenario == "signals") {
        churn_under_signals(count);
        invert_on_heap();
    } else if (scenario == "threads") {
        churn_in_threads(count);
        invert_on_heap();
    } else {
        return 2;
    }
    return 0;
}
