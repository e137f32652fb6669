// operators COUNT [failing]: so many of new and delete. With `failing`, the new handler sleeps.
#include <cstdlib>
#include <new>
#include <unistd.h>

namespace
{
struct Point {
    long x, y;
};

Point *volatile latest;

void sleep_then_give_up()
{
    usleep(30000);
    std::set_new_handler(nullptr);
}
} // namespace

int main(int argc, char **argv)
{
    for (long count = std::strtol(argv[1], nullptr, 10); count > 0; count--) {
        latest = new Point;
        delete latest;
    }
    if (argc < 3)
        return 0;
    std::set_new_handler(sleep_then_give_up);
    volatile std::size_t too_much = std::size_t{1} << 60;
    try {
        ::operator delete(::operator new(too_much));
    } catch (const std::bad_alloc &) {
        return 0;
    }
    return 1;
}
