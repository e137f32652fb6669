/* A function that compilers split, and one that only its unlikely part leads to. */
#include <stdio.h>

static volatile long seen;

__attribute__((cold, noinline)) static long rare(long value)
{
    return seen += value;
}

__attribute__((noinline)) long grade(long value)
{
    if (value % 10 == 3) {
        seen *= 3;
        return rare(value);
    }
    for (long i = 0; i < value % 4; i++)
        seen ^= i;
    return value;
}

int main(void)
{
    long sum = 0;
    for (long i = 0; i < 100; i++)
        sum += grade(i);
    printf("%ld\n", sum);
}
