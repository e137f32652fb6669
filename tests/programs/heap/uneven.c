/* Two lines share a wrapper and a size. The one with a tenth of the calls takes most of the time.
 */
#include "keep.h"

#include <stdlib.h>

enum { SIZE = 3000, FRESH = 30000 };

SITE void *xmalloc(size_t size)
{
    return kept(malloc(size));
}

SITE void reuse(void)
{
    for (int i = 0; i < 9 * FRESH; i++)
        free(xmalloc(SIZE));
}

/* These take page faults. */
SITE void hoard(void)
{
    for (int i = 0; i < FRESH; i++)
        xmalloc(SIZE);
}

int main(void)
{
    reuse();
    hoard();
}
