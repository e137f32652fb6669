/* parent() is called often and quickly from one place, and seldom for 3 ms from another. */
#include "planted.h"

MEASURABLE uint64_t callee(uint64_t order)
{
    KEEP(order);
    return obey(order);
}

MEASURABLE uint64_t parent(uint64_t order)
{
    uint64_t ns = callee(order);
    KEEP(ns);
    return ns;
}

int main(void)
{
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 50000; i++)
            parent(0);
        parent(3000000);
    }
    return 0;
}
