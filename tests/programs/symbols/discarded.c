/* The test writes unused.h: functions so large that their lines, once discarded, cover these. */
#include <stdlib.h>

void *volatile sink;

#if __has_include("unused.h")
#include "unused.h"
#endif

static inline __attribute__((always_inline)) void grab(int bytes)
{
    sink = malloc(bytes); /* in grab */
    free(sink);
}

__attribute__((noinline)) void fill(int i)
{
    grab(i + 1); /* in fill */
    sink = NULL;
}

int main(void)
{
    for (int i = 0; i < 100; i++)
        fill(i);
    return 0;
}
