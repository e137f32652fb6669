#include "probe/cells.h"
#include "runtime/storage.h"

#include <criterion/criterion.h>

enum { DETAIL = 5, FIRST_KEY = 0x401000 };

static struct mp_thread *thread;

static void start(void)
{
    cr_assert_eq(mp_storage_create(NULL, &mp_state), 0);
    thread = mp_allocate_shared(sizeof *thread);
}

TestSuite(cell_cache, .init = start);

/* With the next key after `key` that has the first one's slot. */
static struct mp_cell *cache_rival(uint64_t key)
{
    do
        key++;
    while (mp_cell_slot(key, DETAIL) != mp_cell_slot(FIRST_KEY, DETAIL));
    struct mp_cell *cell = mp_allocate_shared(sizeof *cell);
    cell->key = cell->match = key;
    cell->detail = DETAIL;
    mp_cache_cell(thread, cell);
    return cell;
}

static bool is_cached(const struct mp_cell *cell)
{
    return mp_cached_cell(thread, cell->key, DETAIL) == cell;
}

Test(cell_cache, keeps_the_last_two_cells_of_a_slot)
{
    struct mp_cell *first = cache_rival(FIRST_KEY), *second = cache_rival(first->key);
    mp_cache_cell(thread, second);
    cr_assert(is_cached(first) && is_cached(second));
    struct mp_cell *third = cache_rival(second->key);
    cr_assert(is_cached(second) && is_cached(third));
    cr_assert_null(mp_cached_cell(thread, first->key, DETAIL));
}

Test(cell_cache, does_not_give_a_displaced_cell_that_is_out_of_use)
{
    struct mp_cell *first = cache_rival(FIRST_KEY);
    cache_rival(first->key);
    first->match = 0;
    cr_assert_null(mp_cached_cell(thread, first->key, DETAIL));
}
