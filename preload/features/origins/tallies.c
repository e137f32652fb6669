#include "features/origins/tallies.h"

#include "probe/sites.h"
#include "probe/stacks.h"
#include "runtime/sandbox.h"
#include "runtime/storage.h"

enum { SHORTER_STACK = 16 };

/* Those without a stack are found along their own list. */
static struct mp_stack_tally *find(const mp_ref *list, mp_ref stack)
{
    const struct mp_site *site = mp_at(stack);
    for (mp_ref ref = mp_load_acquire(stack ? &site->tallies : list); ref;) {
        struct mp_stack_tally *tally = mp_at(ref);
        if (tally->list == mp_ref_of(list) && tally->stack == stack)
            return tally;
        ref = stack ? tally->next_of_stack : tally->next;
    }
    return NULL;
}

static struct mp_stack_tally *tally_of(mp_ref *list, mp_ref stack)
{
    struct mp_stack_tally *tally = find(list, stack);
    if (tally)
        return tally;
    if (stack && (mp_load(&mp_state->tally_count) >= MP_MOST_TALLIES || mp_storage_is_tight())) {
        mp_pass_limit(MP_LIMIT_TALLIES);
        return tally_of(list, 0);
    }
    if (!(tally = mp_allocate_shared(sizeof *tally)))
        return NULL;
    tally->list = mp_ref_of(list);
    tally->stack = stack;
    mp_fetch_add(&mp_state->tally_count, 1);
    mp_push(list, tally, &tally->next);
    if (stack)
        mp_push(&((struct mp_site *)mp_at(stack))->tallies, tally, &tally->next_of_stack);
    return tally;
}

/* The heap needs the table of stacks too, and a program has far fewer short ones. */
static size_t affordable_depth(void)
{
    uint32_t used = mp_load(&mp_state->stack_frames);
    uint32_t most = mp_heap_limit(&mp_state->heap, MP_MOST_STACK_FRAMES);
    return used < most / 4 ? MP_FULL_DEPTH : used < most / 2 ? SHORTER_STACK : MP_SHORT_STACK;
}

struct mp_stack_tally *mp_tally_here(struct mp_thread *thread, mp_ref *list)
{
    /* Unwinding may take system calls. */
    mp_ref stack = mp_is_sandboxed() ? 0 : mp_stack_up_to(affordable_depth());
    /* A signal handler may have forked. */
    return mp_thread_is_registered() && thread == mp_self.thread ? tally_of(list, stack) : NULL;
}

bool mp_merge_tallies(mp_ref *sum, const mp_ref *list)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_stack_tally, tally, *list) {
        if (!tally->calls && !tally->ticks)
            continue;
        struct mp_stack_tally *into = tally_of(sum, tally->stack);
        if (!into)
            return false;
        into->samples += tally->samples;
        into->calls += tally->calls;
        into->ticks += tally->ticks;
    }
    return true;
}
