#include "attach/grace.h"

#include "cli/clock.h"
#include "remote/objects.h"
#include "remote/places.h"
#include "remote/transfers.h"

#include <unistd.h>

enum { MOST_PAUSE_US = 200 };

static const double patience_ns = 5e9;

/* The probe may read the clock through the vDSO. */
static bool may_be_in_probe(const struct mp_target *target, uint64_t pc)
{
    const struct mp_mapping *mapping = mp_mapping_at(&target->mappings, pc);
    return mp_is_in_own_code(target, pc) || (mapping && !strcmp(mapping->path, "[vdso]"));
}

static bool pin(struct mp_letter *letter, uint64_t pc)
{
    for (size_t i = 0; i < MP_MOST_PINNED; i++) {
        if (letter->pinned[i] && letter->pinned[i] != pc)
            continue;
        letter->pinned[i] = pc;
        return true;
    }
    return false;
}

/* A system call in a thunk area is a moved one: the thread is past the probe. */
static bool are_clear(struct mp_visit *visit, const struct mp_places *places, bool is_in_call)
{
    const struct mp_target *target = &visit->target;
    for (size_t i = 0; i < places->count; i++) {
        uint64_t pc = places->pcs[i];
        bool is_moved_call = is_in_call && places->pcs[0] - pc <= MP_SYSCALL_SIZE &&
                             !mp_range_holds(mp_range_of_measure(target), pc);
        if (may_be_in_probe(target, pc) && !(is_moved_call && pin(&visit->mailbox.letter, pc)))
            return false;
    }
    return !places->has_stepped_aside;
}

static bool is_clear_when_stopped(struct mp_visit *visit, int tid)
{
    struct mp_tracee tracee;
    if (!mp_seize(&tracee, &visit->target, tid))
        return false;
    mp_interrupt(&tracee);
    bool is_clear = false;
    if (mp_await_stop(&tracee, mp_now_ns() + patience_ns)) {
        struct mp_places places = mp_places_of(&visit->target, &tracee, true);
        is_clear = are_clear(visit, &places, (long)tracee.registers.orig_rax >= 0);
    }
    mp_let_go_whole(&visit->target, &tracee);
    return is_clear;
}

static bool is_clear(struct mp_visit *visit, int tid)
{
    const struct mp_target *target = &visit->target;
    struct mp_glimpse before = mp_glimpse_thread(target, tid);
    if (before.state != MP_GLIMPSE_BLOCKED)
        return before.state == MP_GLIMPSE_GONE || is_clear_when_stopped(visit, tid);
    struct mp_places places = mp_guess_places(target, before.pc, before.sp);
    struct mp_glimpse after = mp_glimpse_thread(target, tid);
    if (are_clear(visit, &places, before.call >= 0))
        return mp_glimpses_agree(&before, &after);
    /* Only unwinding tells a signal frame from its remains. */
    return places.count > 1 && is_clear_when_stopped(visit, tid);
}

bool mp_await_grace(struct mp_visit *visit)
{
    struct mp_target *target = &visit->target;
    double deadline_ns = mp_now_ns() + patience_ns;
    memset(visit->mailbox.letter.pinned, 0, sizeof visit->mailbox.letter.pinned);
    mp_target_refresh(target);
    mp_read_journal(visit, NULL);
    mp_pids left = mp_threads_of(target->pid);
    for (unsigned round = 0; left.count && mp_now_ns() < deadline_ns; round++) {
        size_t kept = 0;
        MP_EACH (tid, left)
            if (!is_clear(visit, *tid))
                left.items[kept++] = *tid;
        if ((left.count = kept))
            usleep(random() % MOST_PAUSE_US + round);
    }
    bool all = !left.count || mp_fail(target, "thread %d has not left measure.so", left.items[0]);
    free(left.items);
    return all;
}
