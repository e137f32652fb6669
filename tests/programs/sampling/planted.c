/*
 * planted FUNCTION STEP...
 * A step is COUNT:NS, for calls that spin so long; COUNT:NS:sleep; or `work:NS` and `rest:NS`, for
 * time between calls. `repeat:N` takes the steps before it N times in all. Prints the calls, their
 * time, and for each that was meant to take 1 ms or more, how long it took as seen from inside and
 * from outside.
 */
#include "planted.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

MEASURABLE uint64_t local(uint64_t order)
{
    KEEP(order);
    return obey(order);
}

MEASURABLE uint64_t jumps(uint64_t order)
{
    KEEP(order);
    return local(order);
}

MEASURABLE uint64_t outer(uint64_t order)
{
    uint64_t ns = local(order);
    KEEP(ns);
    return ns;
}

static jmp_buf back;
static uint64_t taken_before_jump;

MEASURABLE uint64_t leaves(uint64_t order)
{
    taken_before_jump = obey(order);
    if (order)
        longjmp(back, 1);
    return 0;
}

static uint64_t catches(uint64_t order)
{
    if (!order || !setjmp(back))
        leaves(order);
    return taken_before_jump;
}

static const struct {
    const char *name;
    uint64_t (*call)(uint64_t);
} ways[] = {{"pvalloc", order_pvalloc}, {"pthread_spin_trylock", order_trylock},
            {"exported", exported},     {"local", local},
            {"jumps", jumps},           {"outer", outer},
            {"leaves", catches}};

static uint64_t calls, total_ns;

/* So that long and short calls have one site, whatever the compiler makes of the loop. */
static __attribute__((noinline)) uint64_t call_once(uint64_t (*call)(uint64_t), uint64_t order)
{
    uint64_t ns = call(order);
    KEEP(ns);
    return ns;
}

static __attribute__((noinline)) void take_step(uint64_t (*call)(uint64_t), const char *step)
{
    char *rest;
    uint64_t ns = strtoull(strchr(step, ':') + 1, &rest, 10), count = strtoull(step, NULL, 10);
    uint64_t order = ns | (step[0] == 'r' || !strcmp(rest, ":sleep") ? ASLEEP : 0);
    if (!count)
        obey(order);
    for (uint64_t i = 0; i < count; i++, calls++) {
        uint64_t start = ns >= 1000000 ? now() : 0;
        uint64_t inside = call_once(call, order);
        total_ns += inside;
        if (start)
            printf("long %" PRIu64 " %" PRIu64 "\n", inside, now() - start);
    }
}

int main(int argc, char **argv)
{
    uint64_t (*call)(uint64_t) = NULL;
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++)
        call = strcmp(argv[1], ways[i].name) ? call : ways[i].call;
    if (!call)
        return 2;
    uint64_t rounds = 0;
    for (int i = 2, first = 2; i < argc; i++) {
        if (strncmp(argv[i], "repeat:", strlen("repeat:")) != 0) {
            take_step(call, argv[i]);
        } else if (++rounds < strtoull(strchr(argv[i], ':') + 1, NULL, 10)) {
            i = first - 1;
        } else {
            first = i + 1;
            rounds = 0;
        }
    }
    printf("calls %" PRIu64 " %" PRIu64 "\n", calls, total_ns);
    return 0;
}
