/*
 * A thread matters as far as it would stand out in a report: by its share of all finished threads'
 * calls, by its share of their time, and by its largest share of either in any one function.
 */
#include "probe/finished.h"

#include "base/text.h"
#include "runtime/registry.h"

enum {
    WHOLE_BITS = 24,
    /* Among equals, taking each other's place would only spread cells over more states. */
    MARGIN = 4,
    /* Functions whose numbers are this far apart are weighed as one. */
    FUNCTIONS = 1024,
};

struct work {
    uint64_t calls, ticks;
};

static struct ranking {
    uint32_t epoch, count, next_to_weigh;
    struct kept {
        struct mp_thread *thread;
        uint64_t weight;
    } kept[MP_KEPT_APART];
    struct work all, by_function[FUNCTIONS];
} ranking;

void mp_forget_finished_threads(void)
{
    mp_zero(&ranking, sizeof ranking);
}

static void add(struct work *sum, struct work work)
{
    sum->calls += work.calls;
    sum->ticks += work.ticks;
}

static uint64_t share(uint64_t part, uint64_t whole)
{
    return part ? ((unsigned __int128)part << WHOLE_BITS) / MP_MAX(part, whole) : 0;
}

/* Adds the thread's work to `by_function`. */
static void sum_up(const struct mp_thread *thread, struct work *by_function)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_cell, cell, thread->cells) {
        uint32_t probe = mp_detail_probe(cell->detail);
        if (cell->epoch != ranking.epoch || cell->key == MP_KEY_OF_SKIPPED ||
            !mp_function_of(probe)->listed)
            continue;
        /* Holding a lock is time too, and the kind that others wait for. */
        uint64_t held = cell->hold ? ((const struct mp_histogram *)mp_at(cell->hold))->sum : 0;
        add(&by_function[probe % FUNCTIONS],
            (struct work){cell->count + cell->gap.skipped, cell->time.sum + held});
    }
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++)
        by_function[probe].calls += mp_skipped_since_reset(thread, probe);
}

static uint64_t weigh(const struct mp_thread *thread, bool is_new)
{
    static struct work own[FUNCTIONS];
    size_t functions = MP_MIN(mp_load(&mp_state->function_count), (uint32_t)FUNCTIONS);
    mp_zero(own, functions * sizeof *own);
    sum_up(thread, own);
    struct work all = {0, 0};
    uint64_t largest = 0;
    for (size_t i = 0; i < functions; i++) {
        if (is_new)
            add(&ranking.by_function[i], own[i]);
        add(&all, own[i]);
        uint64_t of_calls = share(own[i].calls, ranking.by_function[i].calls);
        uint64_t of_time = share(own[i].ticks, ranking.by_function[i].ticks);
        largest = MP_MAX(largest, MP_MAX(of_calls, of_time));
    }
    if (is_new)
        add(&ranking.all, all);
    return share(all.calls, ranking.all.calls) + share(all.ticks, ranking.all.ticks) + largest;
}

/* The threads that had finished before `ctl reset` have nothing left to show. */
static void follow_reset(void)
{
    uint32_t epoch = mp_load(&mp_state->epoch);
    if (ranking.epoch == epoch)
        return;
    ranking.epoch = epoch;
    ranking.all = (struct work){0, 0};
    mp_zero(ranking.by_function, sizeof ranking.by_function);
    for (uint32_t i = 0; i < ranking.count; i++)
        ranking.kept[i].weight = 0;
}

struct mp_thread *mp_rank_finished_thread(struct mp_thread *thread)
{
    follow_reset();
    struct kept newcomer = {thread, weigh(thread, true)};
    if (ranking.count < MP_KEPT_APART) {
        ranking.kept[ranking.count++] = newcomer;
        return NULL;
    }
    /* Shares shrink as more threads finish, so each is worked out again in its turn. */
    struct kept *least = &ranking.kept[ranking.next_to_weigh++ % MP_KEPT_APART];
    least->weight = weigh(least->thread, false);
    for (struct kept *kept = ranking.kept; kept < ranking.kept + MP_KEPT_APART; kept++)
        if (kept->weight < least->weight)
            least = kept;
    if (newcomer.weight <= MARGIN * least->weight)
        return thread;
    struct mp_thread *spared = least->thread;
    *least = newcomer;
    return spared;
}
