#include "probe/budget.h"

#include "probe/overhead.h"
#include "runtime/clock.h"

enum {
    TIME_PER_CLOCK = 100,
    /* Without a system call, a long stretch cannot be told from a wait, so it earns less. */
    SURELY_RUNNING_US = 20,
    WAITING_PER_BUSY = 10,
    /* Longer ends have lost the processor, or done what is not done again. */
    LONGEST_CLOSING_US = 4,
    CLOSINGS_AVERAGED = 16,
    /* A process's first calls are all timed. A later thread or child has less to amortise them. */
    FIRST_RESERVE_US = 1000,
    LATER_RESERVE_US = 30,
    /* The overspending that doubles the spacing. It grows with the thread's age, which calms it. */
    QUICKEST_DOUBLING_US = 8,
    SLOWEST_DOUBLING_US = 256,
    AGE_PER_DOUBLING = 1024,
    LEVEL_BITS = 24,
    LEAST_SPACINGS_PER_US = 16,
    MOST_DOUBLINGS = 17,
    /* In spacings: how far a pace may get ahead, or fall behind, before its rate changes. */
    BURST = 16,
    LAG = 48,
    LAPSE = 128,
    SHORTEST_LAPSE_US = 2000,
};

static uint64_t parts_of_us(uint64_t us)
{
    return mp_rough_ticks_of_us(us * MP_PARTS_PER_TICK);
}

void mp_budget_begin(struct mp_budget *budget)
{
    MP_SET_AT_FORK static bool has_begun;
    if (!budget->busy)
        budget->reserve = parts_of_us(has_begun ? LATER_RESERVE_US : FIRST_RESERVE_US);
    has_begun = true;
}

/* How far `parts` of the clock's time move the level. */
static uint64_t change_for(const struct mp_budget *budget, uint64_t parts)
{
    uint64_t doubling =
        MP_MIN(MP_MAX(budget->busy / AGE_PER_DOUBLING, parts_of_us(QUICKEST_DOUBLING_US)),
               parts_of_us(SLOWEST_DOUBLING_US));
    return parts << LEVEL_BITS >> (63 - __builtin_clzll(doubling | 1));
}

static void set_level(struct mp_budget *budget, uint64_t level)
{
    const uint64_t one = UINT64_C(1) << LEVEL_BITS;
    budget->level = level = MP_MIN(level, MOST_DOUBLINGS * one);
    uint64_t whole = parts_of_us(1) / LEAST_SPACINGS_PER_US << level / one;
    budget->spacing = level ? whole + (whole * (level % one) >> LEVEL_BITS) : 0;
}

void mp_earn(struct mp_budget *budget, uint64_t ticks)
{
    uint64_t running = MP_MIN(ticks, mp_rough_ticks_of_us(SURELY_RUNNING_US));
    uint64_t busy = (running + (ticks - running) / WAITING_PER_BUSY) * MP_PARTS_PER_TICK;
    budget->busy += busy;
    uint64_t earned =
        MP_MIN(busy / TIME_PER_CLOCK, parts_of_us(MOST_DOUBLINGS * SLOWEST_DOUBLING_US));
    if (budget->level)
        set_level(budget, mp_excess(budget->level, change_for(budget, earned)));
    else
        budget->reserve = MP_MIN(budget->reserve + earned, parts_of_us(FIRST_RESERVE_US));
}

void mp_note_closing(struct mp_budget *budget, uint64_t ticks)
{
    uint64_t parts = MP_MIN(ticks * MP_PARTS_PER_TICK, parts_of_us(LONGEST_CLOSING_US));
    budget->closing = (budget->closing * (CLOSINGS_AVERAGED - 1) + parts) / CLOSINGS_AVERAGED;
}

static void spend(struct mp_budget *budget)
{
    /*
     * In a large program a rare call finds nothing in the caches, and costs many times what the
     * calibration does. Its start is taken to be as slow as its end.
     */
    struct mp_cost warm = mp_state->costs[MP_COST_WRAPPER];
    uint64_t cost = MP_MAX((uint64_t)warm.whole, warm.inside + 2 * budget->closing);
    if (budget->reserve >= cost)
        budget->reserve -= cost;
    else
        set_level(budget, budget->level + change_for(budget, cost));
}

uint32_t mp_pay_for_call(struct mp_budget *budget, struct mp_pace *pace)
{
    uint32_t rate = pace->rate;
    /* No spacing could make these cheaper, and it would only be taken out on the others. */
    if (rate < MP_MOST_AUTO_RATE)
        spend(budget);
    int64_t spacing = (int64_t)budget->spacing;
    int64_t ahead = MP_MIN((int64_t)(pace->paid_until - budget->busy), BURST * spacing);
    if (rate > 1 && ahead <= -LAG * spacing) {
        rate /= MP_RATE_STEP;
        ahead = 0;
    }
    ahead = MP_MAX(ahead, -(rate > 1 ? LAG : BURST) * spacing) + spacing;
    if (rate < MP_MOST_AUTO_RATE && ahead > BURST * spacing) {
        rate *= MP_RATE_STEP;
        ahead = 0;
    }
    pace->paid_until = budget->busy + ahead;
    return rate;
}

bool mp_has_lapsed(const struct mp_budget *budget, const struct mp_pace *pace)
{
    uint64_t lapse = MP_MAX(LAPSE * budget->spacing, parts_of_us(SHORTEST_LAPSE_US));
    return (int64_t)(budget->busy - pace->paid_until) > (int64_t)lapse;
}
