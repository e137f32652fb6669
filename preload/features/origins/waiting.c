/* One long hold can outweigh a million short ones, so waiting is sampled by its length. */
#include "features/origins/origins.h"

#include "features/origins/tallies.h"
#include "probe/overhead.h"
#include "probe/random.h"
#include "runtime/clock.h"

enum {
    /* The stack is taken with the lock held: once in so much of the time that it has waiters. */
    LEAST_SPACING_US = 500,
    SPACINGS_PER_AGE = 512,
};

bool mp_sample_waiting(mp_ref *tallies, const struct mp_contention *contention, uint64_t ticks,
                       uint64_t waiters)
{
    if (!mp_thread_is_registered())
        return false;
    struct mp_thread *thread = mp_self.thread;
    uint64_t spacing = waiters * MP_MAX(mp_rough_ticks_of_us(LEAST_SPACING_US),
                                        mp_load(&contention->stalled) / SPACINGS_PER_AGE);
    if (ticks <= (uint64_t)((unsigned __int128)spacing * mp_random_bits(thread) >> 32))
        return false;
    uint64_t began = mp_now();
    struct mp_stack_tally *tally = mp_tally_here(thread, tallies);
    if (!tally)
        return false;
    mp_fetch_add(&tally->ticks, MP_MAX(ticks, spacing));
    mp_discount_since(thread, began);
    return true;
}
