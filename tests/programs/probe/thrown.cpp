// Calls that an exception leaves. Prints bounds on the total time of the one that is tested.
#include "bounds.h"

#include <cstdint>
#include <cstring>
#include <new>
#include <ucontext.h>

static volatile int sink;
static ucontext_t first, second;

struct Works {
    ~Works()
    {
        work_inside();
    }
};

struct Waits {
    ~Waits()
    {
        after_call();
    }
};

MEASURED void suspended()
{
    swapcontext(&second, &first);
    sink = sink + 1;
}

// Its own destructors are part of it.
MEASURED void leaves(int depth, bool switches)
{
    Works works;
    if (switches)
        swapcontext(&first, &second);
    if (depth)
        leaves(depth - 1, false);
    else if (sink >= 0)
        throw depth;
    sink = sink + 1;
}

MEASURED void passes_on(int depth, bool switches)
{
    leaves(depth, switches);
}

static void fail_slowly()
{
    work_inside();
    throw std::bad_alloc();
}

static void start_coroutine()
{
    static char stack[1 << 16];
    getcontext(&second);
    second.uc_stack = {stack, 0, sizeof stack};
    makecontext(&second, suspended, 0);
}

MEASURED void outer(const char *how)
{
    start_coroutine();
    std::set_new_handler(fail_slowly);
    try {
        Waits waits;
        before_call();
        if (!strcmp(how, "new"))
            sink = operator new(SIZE_MAX / 4) != nullptr;
        else if (!strcmp(how, "tail"))
            passes_on(0, false);
        else
            leaves(strcmp(how, "recursion") ? 0 : 2, !strcmp(how, "coroutine"));
    } catch (...) {
        sink = sink + 1;
    }
}

int main(int, char **argv)
{
    for (int i = 0; i < 3; i++)
        outer(argv[1]);
    print_bounds();
}
