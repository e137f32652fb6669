/* A library whose operator new takes a lock before it calls malloc; without LIBRARY, its user. */
#include "keep.h"

#include <cstdlib>
#include <mutex>

#ifdef LIBRARY
static std::mutex statistics;

void *operator new(size_t size)
{
    std::lock_guard<std::mutex> guard(statistics);
    return malloc(size);
}

void operator delete(void *block) noexcept
{
    free(block);
}
#else
int main()
{
    for (int i = 0; i < 100000; i++)
        operator delete(kept(operator new(100)));
}
#endif
