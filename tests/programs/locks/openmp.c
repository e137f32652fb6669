/* A duel over each of OpenMP's locks. */
#include "duel.h"

#include <omp.h>

omp_lock_t plain_lock;
omp_nest_lock_t nest_lock;
static struct arena arena;

static void hold(int duel)
{
    arena.step++;
    await_step(&arena, 3 * duel + 2);
    sleep_ms(HOLD_MS);
}

PLANTED static void guilty(void)
{
#pragma omp critical
    hold(0);
    await_step(&arena, 3);
#pragma omp critical(ledger)
    hold(1);
    await_step(&arena, 6);
    CHECK(omp_test_lock(&plain_lock));
    hold(2);
    omp_unset_lock(&plain_lock);
    await_step(&arena, 9);
    omp_set_nest_lock(&nest_lock);
    omp_set_nest_lock(&nest_lock);
    omp_unset_nest_lock(&nest_lock);
    hold(3);
    omp_unset_nest_lock(&nest_lock);
    NO_TAIL_CALL();
}

static void ask(int duel)
{
    await_step(&arena, 3 * duel + 1);
    arena.step++;
}

PLANTED static void victim(void)
{
    ask(0);
#pragma omp critical
    NO_TAIL_CALL();
    arena.step++;
    ask(1);
#pragma omp critical(ledger)
    NO_TAIL_CALL();
    arena.step++;
    await_step(&arena, 7);
    CHECK(!omp_test_lock(&plain_lock));
    ask(2);
    omp_set_lock(&plain_lock);
    omp_unset_lock(&plain_lock);
    arena.step++;
    ask(3);
    omp_set_nest_lock(&nest_lock);
    omp_unset_nest_lock(&nest_lock);
    NO_TAIL_CALL();
}

int main(void)
{
    omp_init_lock(&plain_lock);
    omp_init_nest_lock(&nest_lock);
#pragma omp parallel num_threads(2)
    (omp_get_thread_num() ? victim : guilty)();
    return 0;
}
