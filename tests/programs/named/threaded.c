/* Hands run_step() the addresses of its own parts, as a threaded interpreter does. */
#include <stdio.h>

extern void *const steps[2];
long run_step(long x, void *step, long keeps_on_stack);

int main(void)
{
    long sum = 0;
    for (long i = 0; i < 200; i++)
        sum += run_step(i, steps[i & 1], i & 1);
    printf("%ld\n", sum);
}
