/* Built as a library, a free() that starts again after a helper. Otherwise, a program for it. */
#include <stdlib.h>

#ifdef LIBRARY

void __libc_free(void *block);
static void free_again(void *block) __attribute__((alias("free"), nothrow, leaf));
static volatile int turn;

static __attribute__((noipa)) void prepare(void *block)
{
    turn = 1;
    turn = 1;
    free_again(block);
}

__attribute__((noipa)) void free(void *block)
{
    if (!turn) {
        prepare(block);
        return;
    }
    turn = 0;
    __libc_free(block);
}

/* A real call from within the library, though it is a jump too. */
void give_back(void *block)
{
    free_again(block);
}

#else

void give_back(void *block);

int main(void)
{
    for (int i = 0; i < 100; i++)
        free(malloc(1));
    give_back(malloc(1));
    return 0;
}

#endif
