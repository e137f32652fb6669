/*
 * Linked with -z initfirst, it runs before measure.so: it keeps a pointer, and may start a thread.
 */
#include <pthread.h>
#include <stdio.h>

void one_byte(void);

static void (*volatile kept)(void);
static volatile long turns;

__attribute__((noipa)) static void turn(void)
{
    turns = turns * 3 + 1;
}

static void *spin(void *unused)
{
    for (;;)
        turn();
    return unused;
}

__attribute__((constructor)) static void start(int argc)
{
    pthread_t thread;
    kept = one_byte;
    if (argc > 1)
        pthread_create(&thread, NULL, spin, NULL);
}

int main(void)
{
    turn();
    kept();
    puts(kept == one_byte ? "equal" : "different");
    return 0;
}
