#include "blame/stuck.h"

#include <criterion/criterion.h>

enum { THREADS = 7, SECOND = 1000000000, NONE = -1 };

static const struct mp_dump_function write_lock = {
    .name = "pthread_rwlock_wrlock", .source = "", .role = MP_ROLE_LOCK};

/* Thread i, whose tid is i + 1, holds the lock at address i + 1 from tick 1. */
static struct mp_dump_thread threads[THREADS];
static struct mp_dump_held holds[THREADS][2];
static struct mp_dump_open calls[THREADS];
static struct mp_section section;

static void reset(void)
{
    section = (struct mp_section){
        .end = MP_END_RUNNING, .clock = {.hz = SECOND, .elapsed = SECOND}, .threads = threads};
    for (int i = 0; i < THREADS; i++) {
        holds[i][0] = (struct mp_dump_held){.address = i + 1, .clocked = true, .since = 1};
        threads[i] = (struct mp_dump_thread){.next = i + 1 < THREADS ? &threads[i + 1] : NULL,
                                             .tid = i + 1,
                                             .name = "",
                                             .held = holds[i]};
    }
}

static void wait_for(int thread, int lock)
{
    calls[thread] = (struct mp_dump_open){.function = &write_lock,
                                          .argument = lock + 1,
                                          .clocked = true,
                                          .contended = true,
                                          .start = 2};
    threads[thread].open = &calls[thread];
}

/* A bit for each thread that is in a cycle. */
static unsigned deadlocked(void)
{
    struct mp_symbolizer *symbolizer = mp_symbolizer_new(NULL);
    struct mp_stuck *stuck = mp_stuck_new(symbolizer);
    mp_stuck_add(stuck, &section);
    unsigned members = 0;
    MP_EACH (cycle, stuck->deadlocks)
        for (size_t i = 0; i < cycle->count; i++) {
            cr_assert_eq(cycle->items[i].holder, cycle->items[(i + 1) % cycle->count].tid);
            cr_assert_not(members & 1U << (cycle->items[i].tid - 1));
            members |= 1U << (cycle->items[i].tid - 1);
        }
    mp_stuck_free(stuck);
    mp_symbolizer_free(symbolizer);
    return members;
}

TestSuite(deadlocks, .init = reset);

Test(deadlocks, exactly_the_threads_that_wait_their_way_back_to_themselves_are_named)
{
    unsigned seed = 1;
    for (int trial = 0; trial < 500; trial++) {
        reset();
        int target[THREADS];
        for (int i = 0; i < THREADS; i++) {
            target[i] = rand_r(&seed) % (THREADS + 1) - 1;
            if (target[i] != NONE)
                wait_for(i, target[i]);
        }
        unsigned expected = 0;
        for (int i = 0; i < THREADS; i++)
            for (int at = target[i], steps = 0; at != NONE && steps < THREADS; steps++) {
                expected |= (unsigned)(at == i) << i;
                at = target[at];
            }
        cr_assert_eq(deadlocked(), expected, "trial %d", trial);
    }
}

Test(deadlocks, a_young_call_counts_only_once_the_process_is_dead)
{
    wait_for(0, 1);
    wait_for(1, 0);
    calls[1].start = SECOND - 1000;
    cr_expect_eq(deadlocked(), 0);
    section.end = MP_END_KILLED;
    cr_expect_eq(deadlocked(), 3);
}

Test(deadlocks, a_thread_stopped_while_taking_a_recursive_lock_again_is_not_waiting)
{
    wait_for(0, 0);
    calls[0].contended = false;
    cr_expect_eq(deadlocked(), 0);
}

Test(deadlocks, a_call_that_has_got_its_lock_is_not_waiting)
{
    wait_for(0, 0);
    holds[0][0].since = 3;
    cr_expect_eq(deadlocked(), 0);
}

Test(deadlocks, a_writer_waits_for_every_reader)
{
    enum { SHARED = 99 };
    for (int i = 1; i < THREADS; i++) {
        holds[i][1] = (struct mp_dump_held){.address = SHARED + 1, .shared = true};
        holds[i][0].next = &holds[i][1];
    }
    wait_for(0, SHARED);
    wait_for(2, 3);
    cr_expect_eq(deadlocked(), 0);
    wait_for(5, 0);
    cr_expect_eq(deadlocked(), 1U << 0 | 1U << 5);
}
