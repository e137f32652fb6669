/* jemalloc's own entry points, mixed with the standard ones. */
#include "keep.h"

#include <jemalloc/jemalloc.h>

enum { ROUNDS = 1000 };

SITE void *with_mallocx(void)
{
    return kept(mallocx(100, 0));
}

SITE void *with_rallocx(void *block)
{
    return kept(rallocx(block, 5000, 0));
}

/* 5,000 bytes have room for 5,120. */
SITE void with_xallocx(void *block)
{
    if (xallocx(block, 5100, 0, 0) < 5100)
        abort();
}

int main(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        void *block = with_rallocx(with_mallocx());
        with_xallocx(block);
        if (i % 4 == 1)
            free(block);
        else if (i % 4 == 2)
            dallocx(block, 0);
        else if (i % 4 == 3)
            sdallocx(block, 5100, 0);
    }
}
