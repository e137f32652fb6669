/* Calls each function of parts_ARCH.S a hundred times, through a pointer. */
#include <stdio.h>

#define WHOLES(X)     \
    X(with_flags)     \
    X(passes_flags)   \
    X(with_scratch)   \
    X(with_register)  \
    X(with_frame)     \
    X(with_table)     \
    X(rejoined)       \
    X(with_label)     \
    X(plain)          \
    X(ends_in_a_call) \
    X(tail_calls_too) \
    X(uses_helpers)   \
    X(through_glue)
#define DECLARE(name) long name(long, long);
#define RUN(name) run(#name, name);

WHOLES(DECLARE)

static void run(const char *name, long (*volatile function)(long, long))
{
    long sum = 0;
    for (long i = 0; i < 100; i++)
        sum = sum * 3 % 1000003 + function(i, 7);
    printf("%s %ld\n", name, sum);
}

int main(void)
{
    WHOLES(RUN)
}
