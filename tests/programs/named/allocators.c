/* Calls an allocator's own entry points a hundred times each, and the standard ones ten times. */
#include <stdlib.h>

#if defined JEMALLOC
#include <jemalloc/jemalloc.h>
#elif defined MIMALLOC
#include <mimalloc.h>
#else
#include <gperftools/tcmalloc.h>
#endif

static void *volatile block;

static void use_own_entry_points(void)
{
#if defined JEMALLOC
    block = mallocx(100, 0);
    block = rallocx(block, 3000, 0);
    sdallocx(block, 3000, 0);
#elif defined MIMALLOC
    mi_free(mi_malloc(100));
    block = mi_heap_calloc(mi_heap_get_default(), 10, 20);
    block = mi_realloc_aligned(block, 3000, 64);
    mi_free_size(block, 3000);
#else
    block = tc_malloc(100);
    block = tc_realloc(block, 3000);
    tc_free_sized(block, 3000);
#endif
}

int main(void)
{
    for (int i = 0; i < 100; i++)
        use_own_entry_points();
    for (int i = 0; i < 10; i++) {
        block = malloc(50);
        block = realloc(block, 5000);
        free(block);
    }
    return 0;
}
