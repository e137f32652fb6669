/* Built twice, with another INNER each time and all else in the same place. */
#include <malloc.h>
#include <stdlib.h>

__attribute__((noinline)) void INNER(void)
{
    void *volatile block = pvalloc(100);
    free(block);
}

void plugin_work(void)
{
    INNER();
    __asm__ volatile("");
}
