#include "features/slow/baselines.h"

#include "runtime/context.h"

enum { MOST_FRAMES_SEARCHED = 32 };

static bool copy_whole(const struct mp_usage *kept, struct mp_usage *usage)
{
    uint64_t answered = mp_load(&kept->answered);
    mp_compiler_barrier();
    *usage = *kept;
    mp_compiler_barrier();
    return answered && answered == mp_load(&kept->answered);
}

bool mp_newest_baseline(const struct mp_baselines *baselines, struct mp_usage *usage)
{
    return copy_whole(&baselines->items[mp_load(&baselines->newest)], usage);
}

/* MP_BASELINES if there is none. */
static uint32_t latest_before(const struct mp_baselines *baselines, uint64_t tick)
{
    uint32_t found = MP_BASELINES;
    uint64_t latest = 0;
    for (uint32_t i = 0; i < MP_BASELINES; i++) {
        uint64_t answered = baselines->items[i].answered;
        if (answered > latest && answered <= tick) {
            latest = answered;
            found = i;
        }
    }
    return found;
}

bool mp_baseline_before(const struct mp_baselines *baselines, uint64_t tick, struct mp_usage *usage)
{
    uint32_t found = latest_before(baselines, tick);
    return found < MP_BASELINES && copy_whole(&baselines->items[found], usage) &&
           usage->answered <= tick;
}

/* A bit for each baseline that a call in flight will be compared with. */
static uint32_t awaited(const struct mp_baselines *baselines, const struct mp_thread *thread)
{
    uint32_t bits = 0;
    uint64_t earliest = UINT64_MAX;
    const struct mp_frame *frame = mp_at(thread->top);
    for (int i = 0; frame->depth && i < MOST_FRAMES_SEARCHED; i++, frame = mp_at(frame->up)) {
        uint32_t found = frame->start && frame->start < earliest
                             ? latest_before(baselines, frame->start)
                             : MP_BASELINES;
        if (found < MP_BASELINES) {
            bits |= 1U << found;
            earliest = baselines->items[found].answered;
        }
    }
    /* For the calls further out, some that are older still. */
    for (uint32_t i = 0; frame->depth && i < MP_BASELINES; i++)
        if (baselines->items[i].answered && baselines->items[i].answered < earliest)
            bits |= 1U << i;
    return bits;
}

void mp_add_baseline(struct mp_baselines *baselines, const struct mp_thread *thread,
                     const struct mp_usage *usage)
{
    uint32_t bits = awaited(baselines, thread), newest = baselines->newest, place = newest;
    do
        place = (place + 1) % MP_BASELINES;
    while (place != newest && bits >> place & 1);
    /* Claimed first, so that a signal handler takes another. */
    mp_store(&baselines->newest, place);
    struct mp_usage *kept = &baselines->items[place], unfinished = *usage;
    unfinished.answered = 0;
    mp_store(&kept->answered, 0);
    mp_compiler_barrier();
    *kept = unfinished;
    mp_compiler_barrier();
    mp_store(&kept->answered, usage->answered);
}
