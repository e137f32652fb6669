/* A pool that is cut from one block of malloc's, and a wrapper whose blocks free() takes back. */
#include "keep.h"

#include <stdlib.h>

enum { PIECES = 1000, PIECE = 48 };

struct pool {
    char *memory;
    size_t used;
};

__attribute__((noipa)) void *pool_take(struct pool *pool, size_t size)
{
    pool->used += size;
    return pool->memory + pool->used - size;
}

__attribute__((noipa)) void pool_give(struct pool *pool, void *piece)
{
    kept(pool);
    kept(piece);
    kept(malloc(7));
}

__attribute__((noipa)) void *checked(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

SITE void make_pool(struct pool *pool)
{
    pool->memory = kept(malloc((size_t)PIECES * PIECE));
}

SITE void take_pieces(struct pool *pool, void **pieces)
{
    for (int i = 0; i < PIECES; i++)
        pieces[i] = pool_take(pool, PIECE);
}

SITE void use_wrapper(void)
{
    for (int i = 0; i < PIECES; i++)
        free(kept(checked(300)));
}

int main(void)
{
    static void *pieces[PIECES];
    struct pool pool = {0};
    make_pool(&pool);
    take_pieces(&pool, pieces);
    /* The first has the address of the pool's own block. */
    for (int i = 0; i < PIECES - 10; i++)
        pool_give(&pool, pieces[i]);
    use_wrapper();
}
