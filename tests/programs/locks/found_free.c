/*
 * found_free cold|overtaken, with slow_rdlock.c: an rwlock is fought over, and then taken by a
 * reader who finds it free. That call is a little slow, or a writer slips in before it.
 */
#include "duel.h"

enum { READS = 50, COLD_NS = 1500 };

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static int is_cold;
static atomic_int has_slipped_in;
static pthread_t writer;

DUEL(writer, pthread_rwlock_wrlock(&lock), pthread_rwlock_wrlock(&lock),
     pthread_rwlock_unlock(&lock))

static void *slip_in(void *unused)
{
    pthread_rwlock_wrlock(&lock);
    has_slipped_in = 1;
    sleep_ms(2);
    pthread_rwlock_unlock(&lock);
    return unused;
}

void before_rdlock(void)
{
    if (is_cold) {
        for (long end = now_ns() + COLD_NS; now_ns() < end;)
            continue;
        return;
    }
    writer = start(slip_in, NULL);
    while (!atomic_exchange(&has_slipped_in, 0))
        sched_yield();
}

int main(int argc, char **argv)
{
    is_cold = !strcmp(argv[argc - 1], "cold");
    static struct arena arena;
    pthread_t victim = start(victim_writer, &arena);
    guilty_writer(&arena);
    pthread_join(victim, NULL);
    for (int i = 0; i < READS; i++) {
        sleep_ms(1);
        pthread_rwlock_rdlock(&lock);
        pthread_rwlock_unlock(&lock);
        if (!is_cold)
            pthread_join(writer, NULL);
    }
    return 0;
}
