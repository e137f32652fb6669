/* What an uncontended lock and its release cost, when they are the program's own functions. */
#include "timing.h"

#include <stdio.h>

enum { CALLS = 20000 };

static char lock;

__attribute__((noipa)) void own_lock(char *word)
{
    while (__atomic_test_and_set(word, __ATOMIC_ACQUIRE))
        continue;
}

__attribute__((noipa)) void own_unlock(char *word)
{
    __atomic_clear(word, __ATOMIC_RELEASE);
}

static void take(long calls)
{
    for (long i = 0; i < calls; i++) {
        own_lock(&lock);
        own_unlock(&lock);
    }
}

int main(void)
{
    printf("result %.2f\n", ns_per_call(take, CALLS));
    return 0;
}
