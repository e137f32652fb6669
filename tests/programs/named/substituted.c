/* Calls that glibc's headers, or the compiler, turn into others. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

static int compare(const void *left, const void *right)
{
    return *(const char *)left - *(const char *)right;
}

int main(int argc, char **argv)
{
    static sigjmp_buf back;
    static volatile int jumps;
    sigsetjmp(back, 0);
    if (jumps++ < 100)
        siglongjmp(back, 1);
    char *line = NULL;
    size_t size = 0;
    printf("%s\n", getline(&line, &size, stdin) > 0 ? line : "nothing");
    putchar('0' + atoi(argv[argc - 1]) + !bsearch("1", argv[argc - 1], 1, 1, compare));
    free(line);
}
