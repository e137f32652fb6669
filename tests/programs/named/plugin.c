/* Opened by host.c. It has an exported() of its own, which RTLD_DEEPBIND makes it prefer. */
#include <string.h>

#ifndef VERSION
#define VERSION 1
#endif

static volatile int state = VERSION;

int exported(int x)
{
    return x + state + 5000;
}

static __attribute__((noinline)) void tally(int x)
{
    state += x * 1000 + VERSION;
}

__attribute__((constructor)) static void opened(void)
{
    tally(exported(1));
}

/* For the linker's -init. */
void own_init(void)
{
}

int work(const char *text)
{
    tally(exported((int)strspn(text, "ab")));
    return state;
}
