/* Each way to allocate, 10,000 times from a function of its own. One block of each is kept. */
#include "keep.h"

#include <cstdint>
#include <cstdlib>
#include <malloc.h>
#include <new>

enum { ROUNDS = 10000 };

static constexpr std::align_val_t aligned{128};
static volatile size_t too_much = PTRDIFF_MAX / 2;

#define FORM(name, allocate, release)      \
    SITE void with_##name()                \
    {                                      \
        for (int i = 0; i < ROUNDS; i++) { \
            void *block = kept(allocate);  \
            if (i)                         \
                (release);                 \
        }                                  \
    }

static void *stored;

#define STORED(size) (posix_memalign(&stored, 64, size) ? nullptr : stored)

FORM(malloc, malloc(1001), free(block))
FORM(calloc, calloc(2, 501), free(block))
FORM(realloc, realloc(nullptr, 1003), kept(realloc(block, 0)))
FORM(reallocarray, reallocarray(nullptr, 4, 251), free(block))
FORM(posix_memalign, STORED(1005), free(block))
FORM(aligned_alloc, aligned_alloc(16, 1008), free(block))
FORM(memalign, memalign(32, 1007), free(block))
FORM(valloc, valloc(1009), free(block))
FORM(new, operator new(1010), operator delete(block))
FORM(new_array, operator new[](1011), operator delete[](block))
FORM(nothrow_new, operator new[](1012, std::nothrow), operator delete[](block))
FORM(aligned_new, operator new(1013, aligned), operator delete(block, aligned))
FORM(empty_new, operator new(0), operator delete(block))

SITE void with_growth()
{
    void *block = nullptr;
    for (size_t size = 1 << 20; size <= 8 << 20; size *= 2)
        block = kept(realloc(block, size));
    /* This fails, and leaves the block as it was. */
    if (kept(realloc(block, too_much)))
        abort();
}

SITE void with_failures()
{
    for (int i = 0; i < 100; i++) {
        kept(malloc(too_much));
        kept(STORED(too_much));
        try {
            kept(operator new(too_much));
        } catch (const std::bad_alloc &) {
            continue;
        }
    }
}

int main()
{
    with_failures();
    with_malloc();
    with_calloc();
    with_realloc();
    with_reallocarray();
    with_posix_memalign();
    with_aligned_alloc();
    with_memalign();
    with_valloc();
    with_new();
    with_new_array();
    with_nothrow_new();
    with_aligned_new();
    with_empty_new();
    with_growth();
}
