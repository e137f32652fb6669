#include <stdlib.h>

#ifdef TAKES_MUTEX
void *take_mutex(void *unused);

__attribute__((constructor)) static void at_load(void)
{
    take_mutex(NULL);
}
#endif

__attribute__((noinline)) long work_in_plugin(long value)
{
    free(malloc(77));
    return value + 1;
}
