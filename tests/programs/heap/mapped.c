/* Mappings that are cut, moved and mapped over, beside a block that malloc maps for itself. */
#include "keep.h"

#include <stdlib.h>
#include <sys/mman.h>

static const size_t unit = 1 << 20;
enum { ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS };

#define MAPPER(name)                                                                             \
    SITE char *name(char *at, size_t units)                                                      \
    {                                                                                            \
        return kept(mmap(at, units * unit, PROT_READ, ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0)); \
    }

MAPPER(map_holed)
MAPPER(map_over)
MAPPER(map_briefly)
MAPPER(map_to_grow)

SITE void grow(char *mapping)
{
    kept(mremap(mapping, 2 * unit, 7 * unit, MREMAP_MAYMOVE));
}

SITE void allocate_large(void)
{
    kept(malloc(50 * unit));
}

int main(void)
{
    char *holed = map_holed(NULL, 20);
    munmap(holed + 5 * unit, 2 * unit);
    munmap(holed + 19 * unit, unit);
    /* These two fail. */
    munmap(holed + 1, unit);
    map_over(holed + 1, 1);
    map_over(holed + 4 * unit, 4);
    munmap(map_briefly(NULL, 100), 100 * unit);
    grow(map_to_grow(NULL, 2));
    allocate_large();
}
