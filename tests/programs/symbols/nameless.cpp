// Inlined functions to which gcc gives no linkage name. Each makes its own number of calls.
#include <cstdlib>
#include <thread>

#define INLINED __attribute__((always_inline))

void *volatile sink;

#define ALLOCATE(times)                 \
    for (int i = 0; i < (times); i++) { \
        sink = malloc(8);               \
        free(sink);                     \
    }

namespace shop
{
namespace
{
struct Shelf {
    INLINED void stock()
    {
        ALLOCATE(101)
    }
};
} // namespace

static inline INLINED void tidy()
{
    ALLOCATE(102)
}

struct Till {
    void open();
};

void Till::open()
{
    struct Drawer {
        INLINED void count()
        {
            ALLOCATE(103)
        }
    };
    Drawer().count();
    Shelf().stock();
    tidy();
    [](auto) INLINED { []() INLINED { ALLOCATE(104) }(); }(1);
}
} // namespace shop

static void start_indexer()
{
    std::thread([] { ALLOCATE(105) }).join();
}

int main()
{
    shop::Till().open();
    start_indexer();
}
