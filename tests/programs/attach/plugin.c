#include <stdlib.h>

__attribute__((noinline)) long work_in_plugin(long value)
{
    free(malloc(77));
    return value + 1;
}
