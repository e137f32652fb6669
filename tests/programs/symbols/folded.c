/* Identical functions, of which a linker keeps one. */
#include <stdlib.h>

void *volatile sink;

__attribute__((noinline)) void load_the_index(void)
{
    sink = malloc(8); /* in load_the_index */
    free(sink);
}

__attribute__((noinline)) void load(void)
{
    sink = malloc(8); /* in load */
    free(sink);
}

__attribute__((noinline)) void load_names(void)
{
    sink = malloc(8); /* in load_names */
    free(sink);
}

int main(void)
{
    for (int i = 0; i < 100; i++) {
        load_the_index();
        load();
        load_names();
    }
    return 0;
}
