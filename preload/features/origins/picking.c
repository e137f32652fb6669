/*
 * Choosing the calls whose stacks are taken. The inline path counts down to nothing, so a call is
 * reached by an alarm at a random time. That favours calls after a pause, but by a known amount:
 * the chance follows from the time since the call before. Likelier calls are thinned out, and each
 * sample stands for as many calls as the inverse of its whole chance, which depends on the past
 * alone. A *weight* is such an inverse, in parts of a call.
 */
#include "features/origins/origins.h"

#include "features/origins/tallies.h"
#include "probe/probe.h"
#include "probe/random.h"

enum {
    /* Alarms come less often as a thread goes on. */
    FIRST_SPACING_US = 16,
    LAST_SPACING_US = 128,
    ALARMS_PER_FURTHER_US = 16,
    /* A thread may spend this part of its time on stacks. A longer lull may be a wait. */
    TIME_PER_SAMPLING = 256,
    LONGEST_LULL_US = 1000,
    /* A short run gets a little more, in proportion to what measuring costs it anyway. */
    PROBES_PER_HEAD_START = 32,
    MOST_HEAD_START_US = 1000,
    /* Even in debt it goes on, with this part of its allowance: no call's chance may be 0. */
    ALLOWANCE_PER_LEAST = 16,
    /* What a stack is expected to take, and the most that it is charged: the rest is preemption. */
    STACK_US = 1,
    FIRST_STACK_US = 16,
    LONGEST_STACK_US = 100,
    LOOKS_PER_STACK = 8,
    /* A cell gets so many samples each time its calls grow by a factor of e. */
    SAMPLES_PER_CELL = 1024,
    /* The unit of mp_origins_of_cell.until_pick. */
    ONE_PICK = 1 << 28,
};

static uint64_t allowance_of(const struct mp_thread *thread)
{
    uint64_t probes = mp_ticks_of_parts(thread->books.probes - thread->origins.probes_before);
    return thread->origins.active / TIME_PER_SAMPLING +
           MP_MIN(probes / PROBES_PER_HEAD_START, mp_rough_ticks_of_us(MOST_HEAD_START_US));
}

static uint64_t expected_cost(void)
{
    return mp_rough_ticks_of_us(mp_load(&mp_state->stacks) ? STACK_US : FIRST_STACK_US);
}

/* First calls leave half of the allowance to the others. */
static bool can_afford_first_call(const struct mp_thread *thread)
{
    return thread->origins.spent + expected_cost() <= allowance_of(thread) / 2;
}

/* What is left would last for as many calls again. Each cell may also have an equal share of it. */
static uint64_t affordable_weight(const struct mp_thread *thread, const struct mp_cell *cell)
{
    if (cell->count <= 1 && can_afford_first_call(thread))
        return MP_PARTS_PER_CALL;
    uint64_t allowance = allowance_of(thread);
    uint64_t left =
        MP_MAX(mp_excess(allowance, thread->origins.spent), allowance / ALLOWANCE_PER_LEAST + 1);
    uint64_t cells = thread->cell_count + thread->locks.cell_count + 1;
    uint64_t calls = MP_MIN(thread->ring_head - thread->ring_base + 1, cells * cell->count);
    return MP_MAX(MP_MIN(calls, UINT32_MAX) * expected_cost() * MP_PARTS_PER_CALL / left,
                  cell->count * MP_PARTS_PER_CALL / SAMPLES_PER_CELL);
}

/* When the thread last had a chance to notice its alarm, or later. */
static uint64_t previous_start(const struct mp_thread *thread, const struct mp_frame *frame)
{
    uint64_t latest = 0, head = thread->ring_head;
    /* A call's record follows those of the calls inside it. */
    for (uint64_t back = 1; back <= MP_MIN(head - thread->ring_base, (uint64_t)MP_RING_SLOTS) &&
                            thread->ring[(head - back) % MP_RING_SLOTS].start >= latest;
         back++)
        latest = thread->ring[(head - back) % MP_RING_SLOTS].start;
    latest = MP_MAX(latest, ((const struct mp_frame *)mp_at(frame->up))->start);
    return MP_MAX(latest, MP_MAX(thread->read_at, thread->origins.looked_at));
}

/* 1 / (1 - exp(-ticks / spacing)), as a weight. */
static uint64_t weight_of_alarm(uint64_t ticks, uint64_t spacing)
{
    enum { HALVINGS = 8, SURE_AFTER = 8 };
    if (ticks >= SURE_AFTER * spacing)
        return MP_PARTS_PER_CALL;
    uint64_t chance = (ticks << (32 - HALVINGS)) / spacing;
    for (int i = 0; i < HALVINGS; i++)
        chance = 2 * chance - (chance * chance >> 32);
    return ((uint64_t)MP_PARTS_PER_CALL << 32) / MP_MAX(chance, 1U);
}

/*
 * How often the call is picked, if that is to be `chance` of ONE_PICK on average. Fairly even gaps
 * cover a cell's phases better than independent draws, and fixed ones could fall in step with a
 * loop.
 */
static uint32_t times_picked(struct mp_thread *thread, struct mp_cell *cell, int32_t chance)
{
    if (chance == ONE_PICK)
        return 1;
    int32_t until = cell->origins.until_pick;
    uint32_t picks = 0;
    if (!until)
        until = (int32_t)(mp_random_bits(thread) % ONE_PICK);
    for (until -= chance; until <= 0; picks++)
        until += ONE_PICK / 2 + (int32_t)(mp_random_bits(thread) % ONE_PICK);
    cell->origins.until_pick = until;
    return picks;
}

/* For a call that has come here with the chance that `reached` is the inverse of. */
static void consider(struct mp_thread *thread, struct mp_frame *frame, uint64_t reached,
                     uint64_t now)
{
    struct mp_cell *cell = mp_at(frame->cell);
    uint64_t weight = MP_MAX(reached, affordable_weight(thread, cell));
    weight = MP_MIN(weight, (uint64_t)INT32_MAX);
    weight *= times_picked(thread, cell, (int32_t)(MP_MIN(reached, weight) * ONE_PICK / weight));
    struct mp_stack_tally *tally = weight ? mp_tally_here(thread, &cell->origins.tallies) : NULL;
    if (!tally)
        return;
    mp_local_add(&tally->samples, 1);
    mp_local_add(&tally->calls, weight);
    /* The ticks of the others come from waiting.c. */
    if (!(cell->detail & MP_DETAIL_CONTENDED)) {
        frame->origins = (struct mp_origins_of_frame){mp_ref_of(tally), (uint32_t)weight};
        frame->flags |= MP_FRAME_TALLIED;
    }
    uint64_t took = mp_excess(mp_discount_since(thread, now), now);
    thread->origins.spent += MP_MIN(took, mp_rough_ticks_of_us(LONGEST_STACK_US));
}

static void set_alarm(struct mp_thread *thread, uint64_t now)
{
    struct mp_origins_of_thread *own = &thread->origins;
    uint32_t us = FIRST_SPACING_US + own->alarms / ALARMS_PER_FURTHER_US;
    own->alarms += us < LAST_SPACING_US;
    own->spacing = mp_rough_ticks_of_us(us);
    own->alarm = now + (own->spacing * (mp_random_exponential(thread) >> 8) >> 24);
}

static uint64_t timer(struct mp_thread *thread, struct mp_frame *frame, uint64_t now)
{
    struct mp_origins_of_thread *own = &thread->origins;
    if (own->looked_at)
        own->active +=
            MP_MIN(mp_excess(now, own->looked_at), mp_rough_ticks_of_us(LONGEST_LULL_US));
    else
        own->probes_before = thread->books.probes;
    if (!(frame->flags & MP_FRAME_SKIPPED) && mp_probe_of_frame(frame) != MP_PROBE_CALIBRATION) {
        uint64_t since = previous_start(thread, frame);
        /* Whatever made the timers due by then, this call was sure to come here. */
        if (thread->timer_due <= since)
            consider(thread, frame, MP_PARTS_PER_CALL, now);
        else if (own->alarm <= now)
            consider(thread, frame, weight_of_alarm(mp_excess(now, since), own->spacing), now);
    }
    own->looked_at = MP_MAX(now, thread->resumed);
    if (own->alarm <= own->looked_at)
        set_alarm(thread, own->looked_at);
    return own->alarm;
}

static bool after_call(struct mp_thread *thread, const struct mp_ended_call *call)
{
    (void)call;
    struct mp_frame *frame = mp_at(((const struct mp_frame *)mp_at(thread->top))->down);
    if (mp_likely(!(frame->flags & MP_FRAME_TALLIED)))
        return false;
    frame->flags &= ~MP_FRAME_TALLIED;
    struct mp_stack_tally *tally = mp_at(frame->origins.tally);
    const struct mp_record *record = &thread->ring[(thread->ring_head - 1) % MP_RING_SLOTS];
    uint64_t ticks =
        mp_excess(record->duration, frame->flags & MP_FRAME_OVERHEAD ? frame->overhead : 0);
    /* `ctl reset` may have come in between. */
    if (record->cell == frame->cell && tally->calls)
        mp_local_add(&tally->ticks, ticks * frame->origins.weight / MP_PARTS_PER_CALL);
    return false;
}

/* Finds nothing, but learns that a cell's first call may be next. */
static struct mp_cell *find_cell(struct mp_thread *thread, const struct mp_origin *origin,
                                 uint64_t *detail)
{
    (void)origin;
    uint32_t probe = mp_detail_probe(*detail);
    /* Each life of a lock comes here. A due time of 0 means more to other features. */
    if (probe == MP_PROBE_CALIBRATION || mp_role_has_lock(mp_role_of(probe)) ||
        !thread->timer_due || !can_afford_first_call(thread))
        return NULL;
    thread->timer_due = 1;
    /* So does each call that has no room for a cell. */
    thread->origins.spent += mp_rough_ticks_of_us(STACK_US) / LOOKS_PER_STACK;
    return NULL;
}

static void thread_reuse(struct mp_thread *thread)
{
    thread->origins = (struct mp_origins_of_thread){0};
}

static void clear_cell(struct mp_cell *cell)
{
    struct mp_view view = mp_own_view();
    mp_clear_tallies(&view, &cell->origins.tallies);
}

static bool merge_cell(struct mp_thread *owner, struct mp_cell *sum, const struct mp_cell *cell)
{
    (void)owner;
    return mp_merge_tallies(&sum->origins.tallies, &cell->origins.tallies);
}

const struct mp_feature mp_origins_feature = {
    .thread_reuse = thread_reuse,
    .timer = timer,
    .after_call = after_call,
    .find_cell = find_cell,
    .clear_cell = clear_cell,
    .merge_cell = merge_cell,
};
