#include "remote/standstill.h"

#include "cli/clock.h"
#include "remote/places.h"
#include "remote/transfers.h"

#include <errno.h>
#include <unistd.h>

/* A thread needs a processor to stop, so crowds take longer. */
static const double patience_ns = 50e6, patience_per_thread_ns = 0.1e6;

static int by_tid(const void *left, const void *right)
{
    return ((const struct mp_tracee *)left)->tid - ((const struct mp_tracee *)right)->tid;
}

/* Seizing stops nobody. Returns false if a thread is another tracer's, or an exec is under way. */
static bool seize_new(const struct mp_target *target, int spared, mp_standstill *threads)
{
    mp_pids tids = mp_threads_of(target->pid);
    size_t known = threads->count;
    bool all = true;
    MP_SORT(*threads, by_tid);
    MP_EACH (tid, tids) {
        struct mp_tracee tracee = {.tid = *tid};
        if (!all || *tid == spared ||
            (known && bsearch(&tracee, threads->items, known, sizeof tracee, by_tid)))
            continue;
        if (mp_seize(&tracee, target, *tid))
            *MP_PUSH(*threads) = tracee;
        else
            all = errno != EINTR && mp_glimpse_thread(target, *tid).state == MP_GLIMPSE_GONE;
    }
    free(tids.items);
    return all;
}

/* Until all have stopped, any of them may start another. */
bool mp_stop_all(struct mp_target *target, int spared, mp_standstill *threads)
{
    bool all = true;
    double start_ns = mp_now_ns();
    *threads = (mp_standstill){0};
    for (size_t stopped = 0; all; stopped = threads->count) {
        all = seize_new(target, spared, threads);
        if (threads->count == stopped)
            break;
        for (size_t i = stopped; i < threads->count; i++)
            mp_interrupt(&threads->items[i]);
        double deadline_ns =
            start_ns + patience_ns + patience_per_thread_ns * (double)threads->count;
        for (size_t i = stopped; i < threads->count && all; i++)
            all = mp_await_stop(&threads->items[i], deadline_ns) ||
                  threads->items[i].state == MP_TRACEE_GONE;
    }
    if (!all)
        mp_let_all_go(target, threads);
    return all;
}

void mp_let_all_go(const struct mp_target *target, mp_standstill *threads)
{
    double deadline_ns = mp_now_ns() + MP_LAST_WAIT_NS;
    /* None waits for a straggler. */
    for (bool any = true; any && mp_now_ns() < deadline_ns;) {
        any = false;
        MP_EACH (thread, *threads) {
            if (mp_await_stop(thread, 0))
                mp_let_go_whole(target, thread);
            any |= thread->state != MP_TRACEE_GONE;
        }
        if (any)
            usleep(100);
    }
    free(threads->items);
    *threads = (mp_standstill){0};
}
