/* Built several times, each with its own ENTRY and FACTOR. */
#include <stdlib.h>

#ifndef ENTRY
#define ENTRY entry
#define FACTOR 3
#define WORKER flush
#endif

static void *volatile block;

__attribute__((noinline)) static void WORKER(void)
{
    block = valloc(FACTOR);
    free(block);
    block = NULL;
}

void ENTRY(int calls)
{
    while (calls--)
        WORKER();
}
