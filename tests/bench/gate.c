/* Linked into a benchmark program, holds it before main() until a line comes, for attaching. */
#include <stdio.h>

__attribute__((constructor)) static void wait_for_a_line(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}
