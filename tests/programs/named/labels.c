/* Functions whose blocks only an indirect jump leads to, and functions that only a table does. */
#include <stdio.h>

#define APART __attribute__((noinline))

APART long by_label(int which, long x)
{
    volatile long kept[4] = {x, x + 1, x + 2, x + 3};
    void *volatile to = which ? &&rare : &&usual;
    goto *to;
rare:
    return kept[1] + kept[2] * kept[3];
usual:
    return kept[0];
}

APART long by_switch(int which, long x)
{
    volatile long kept[4] = {x, x + 1, x + 2, x + 3};
    switch (which) {
    case 0:
        return kept[0];
    case 1:
        return kept[1] * x;
    case 2:
        return kept[2] ^ x;
    case 3:
        return kept[3] - x;
    case 4:
        return 123456;
    default:
        return kept[1] + kept[2];
    }
}

APART long by_table(const unsigned char *code, long x)
{
    static void *const steps[] = {&&end, &&add, &&multiply};
    goto *steps[*code++];
add:
    x += 100000;
    goto *steps[*code++];
multiply:
    x *= 33333;
    goto *steps[*code++];
end:
    return x;
}

static APART long first(long x)
{
    return x + 100000;
}

static APART long second(long x)
{
    return x * 33333;
}

APART long tail_by_table(int which, long x)
{
    static long (*const volatile functions[])(long) = {first, second};
    return functions[which](x);
}

APART long tail_by_pointer(int which, long x)
{
    long (*volatile function)(long) = which ? first : second;
    return function(x);
}

int main(void)
{
    static unsigned char code[] = {1, 2, 1, 0};
    long sum = 0;
    for (volatile int i = 0; i < 100; i++)
        sum += by_label(i & 1, i) + by_switch(i % 6, i) + by_table(code, i) +
               tail_by_table(i & 1, i) + tail_by_pointer(i & 1, i);
    printf("%ld\n", sum);
}
