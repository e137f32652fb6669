/* Allocates a hundred times for each line of input, and answers it. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa)) static void serve(void)
{
    for (int i = 0; i < 100; i++) {
        void *volatile block = malloc(32);
        free(block);
    }
}

int main(void)
{
    while (getchar() != EOF) {
        serve();
        puts("served");
        fflush(stdout);
    }
    return 0;
}
