#include "features/slow/slow.h"

#include "base/sys.h"
#include "base/text.h"
#include "features/locks/lock_table.h"
#include "features/locks/older_holds.h"
#include "features/slow/cause.h"
#include "features/slow/glibc_locks.h"
#include "features/slow/inner.h"
#include "features/slow/waits.h"
#include "probe/gate.h"
#include "probe/overhead.h"
#include "probe/sites.h"
#include "probe/stacks.h"
#include "runtime/clock.h"
#include "runtime/registry.h"
#include "runtime/storage.h"
#include "runtime/unloading.h"

#include <sys/mman.h>

enum {
    SLOW_FROM_NS = 1000,
    /* Unwinding may take a burst of time, and then this share of it. A long call earns its own. */
    BURST_NS = 5 * 1000 * 1000,
    ONE_PART_IN = 100,
    ALWAYS_UNWIND_NS = 100 * 1000,
    /* From here, finding the cause takes under 1% of a call, and readings settle it. */
    GLIBC_WAITS_FROM_NS = 400 * 1000,
    MOST_DEFERRED = 4,
    /* After deferring a stack, this many calls look for the release that it waits for. */
    WATCHED_CALLS = 256,
};

enum { FREE, WAITING, TAKEN };

/* A call whose stack was copied, to be unwound later. */
struct deferred {
    uint32_t stage;
    uintptr_t lock;
    uint64_t *place, slot, generation;
};

struct slow_work {
    mp_ref spare;
    struct deferred deferred[MOST_DEFERRED];
    struct mp_snapshot *snapshots; /* as many, outside the state: they are the program's data */
};

static struct mp_slow_call *spare_record(struct slow_work *work)
{
    if (work->spare)
        return mp_at(work->spare);
    if (mp_load(&mp_state->slow.records) >= MP_MOST_SLOW_CALLS) {
        mp_pass_limit(MP_LIMIT_SLOW_CALLS);
    } else if (mp_storage_is_tight()) {
        mp_pass_limit(MP_LIMIT_TIGHT_STATE);
    } else {
        mp_fetch_add(&mp_state->slow.records, 1);
        work->spare = mp_ref_of(mp_allocate_shared(sizeof(struct mp_slow_call)));
    }
    return work->spare ? mp_at(work->spare) : NULL;
}

/* Swaps the spare record for the one in `*place`, if that still holds `slot`. */
static bool swap_in(struct slow_work *work, uint64_t *place, uint64_t slot, uint32_t rank)
{
    if (!mp_compare_exchange(place, &slot, mp_slow_slot(rank, work->spare)))
        return false;
    work->spare = (mp_ref)slot;
    return true;
}

struct slots {
    uint64_t *items;
    uint32_t count;
};

static uint64_t *least_slow(struct slots slots, uint64_t *least)
{
    uint64_t *place = slots.items;
    *least = mp_load(place);
    for (uint32_t i = 1; i < slots.count && mp_slot_rank(*least); i++) {
        uint64_t slot = mp_load(&slots.items[i]);
        if (slot < *least) {
            *least = slot;
            place = &slots.items[i];
        }
    }
    return place;
}

static void use_call_site(struct mp_slow_call *call)
{
    const struct mp_cell *cell = mp_at(call->cell);
    const struct mp_site *site = mp_at(cell->site);
    call->stack_truncated = true;
    call->depth = cell->site ? site->depth : 0;
    for (uint32_t i = 0; i < call->depth; i++) {
        call->stack[i] = site->frames[i].address;
        call->modules[i] = site->frames[i].module;
    }
}

/* Completes a stack of `depth` addresses, and books the time that has gone on it. */
static void settle_stack(struct mp_slow_call *call, size_t depth, bool truncated, uint64_t began)
{
    const struct mp_module *module = NULL;
    call->stack_truncated = truncated || depth > MP_SLOW_FRAMES;
    call->depth = MP_MIN(depth, (size_t)MP_SLOW_FRAMES);
    for (size_t i = 0; i < call->depth; i++) {
        if (!module || call->stack[i] <= module->start || call->stack[i] > module->end)
            module = mp_module_at(call->stack[i] - 1);
        call->modules[i] = mp_ref_of(module);
    }
    if (!depth)
        use_call_site(call);
    uint64_t now = mp_now(), spent = MP_MIN(now - began, mp_ticks_of_ns(BURST_NS / 50));
    mp_store(&mp_state->slow.unwinding_paid_at,
             MP_MAX(mp_load(&mp_state->slow.unwinding_paid_at), now) + spent * ONE_PART_IN);
}

static bool may_unwind(uint64_t duration)
{
    uint64_t credit = mp_ticks_of_ns((uint64_t)BURST_NS * ONE_PART_IN);
    return mp_load(&mp_state->slow.unwinding_paid_at) < mp_now() + credit ||
           duration >= mp_ticks_of_ns(ALWAYS_UNWIND_NS);
}

/* A call that did not return still has its own frames on the stack, up to here. Otherwise 0. */
static uintptr_t floor_of(const struct mp_thread *thread, uint64_t start)
{
    return start == thread->left_start ? thread->left_slot : 0;
}

static __attribute__((noinline)) void unwind_now(struct mp_thread *thread,
                                                 struct mp_slow_call *call)
{
    struct mp_registers registers;
    mp_registers_here(&registers);
    registers.floor = floor_of(thread, call->start);
    uint64_t began = mp_now();
    size_t depth = mp_unwind(&mp_unwinder, mp_own_stack(thread), &registers, call->stack,
                             MP_COUNT(call->stack));
    settle_stack(call, depth, false, began);
}

/* The lock that the call comes back with, or 0. */
static uintptr_t lock_gained(const struct mp_thread *thread, const struct mp_slow_call *call)
{
    uint32_t probe = mp_detail_probe(((struct mp_cell *)mp_at(call->cell))->detail);
    enum mp_role role = mp_role_of(probe);
    if (role != MP_ROLE_WAIT)
        return mp_role_has_lock(role) ? mp_lock_key(probe, call->argument) : 0;
    return thread->locks.held_count
               ? thread->locks.held[(thread->locks.held_count - 1) % MP_HELD_SLOTS].address
               : 0;
}

/* Takes a free place, or else that of a call that was less slow. */
static void defer(struct mp_thread *thread, struct slow_work *work, struct deferred wanted,
                  uintptr_t floor)
{
    if (!work->snapshots) {
        long memory = mp_sys(SYS_mmap, NULL, MOST_DEFERRED * sizeof *work->snapshots,
                             PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mp_sys_failed(memory))
            return;
        work->snapshots = (struct mp_snapshot *)memory;
    }
    struct deferred *best = work->deferred;
    for (struct deferred *at = best; at < work->deferred + MOST_DEFERRED && best->stage; at++)
        if (!at->stage || at->slot < best->slot)
            best = at;
    uint32_t stage = mp_load(&best->stage);
    if (stage == TAKEN || (stage == WAITING && best->slot > wanted.slot) ||
        !mp_compare_exchange(&best->stage, &stage, TAKEN))
        return;
    struct mp_snapshot *snapshot = &work->snapshots[best - work->deferred];
    mp_snapshot_take(snapshot, mp_own_stack(thread));
    snapshot->registers.floor = floor;
    *best = wanted;
    mp_store_release(&best->stage, WAITING);
    thread->slow.watched_calls = WATCHED_CALLS;
    thread->timer_due = 0;
}

void mp_unmap_deferred_stacks(struct mp_thread *thread)
{
    const struct slow_work *work = mp_at(thread->slow.work);
    if (thread->slow.work && work->snapshots)
        mp_sys(SYS_munmap, work->snapshots, MOST_DEFERRED * sizeof *work->snapshots);
}

void mp_forget_deferred_stacks(struct mp_thread *thread)
{
    struct slow_work *work = mp_at(thread->slow.work);
    if (thread->slow.work)
        *work = (struct slow_work){.spare = work->spare};
}

static void keep(struct mp_thread *thread, struct slots slots, const struct mp_record *record,
                 uint64_t duration, uint64_t slack, struct mp_cause cause)
{
    struct slow_work *work = mp_ensure(&thread->slow.work, sizeof *work, thread);
    struct mp_slow_call *call = work ? spare_record(work) : NULL;
    if (!call)
        return;
    call->start = record->start;
    call->duration = duration;
    call->slack = slack;
    call->argument = record->argument;
    call->cell = record->cell;
    call->pid = mp_state->pid;
    call->tid = thread->tid;
    call->cause = cause;
    mp_copy_inner_calls(thread, record, call);
    uintptr_t lock = lock_gained(thread, call);
    bool wanted = may_unwind(duration), later = wanted && (lock || mp_is_short_of_stack());
    if (wanted && !later)
        unwind_now(thread, call);
    else
        use_call_site(call);
    if (!later)
        mp_explain_wait(thread, call);

    uint32_t rank = mp_slow_rank(duration);
    uint64_t slot = mp_slow_slot(rank, work->spare), least, *place;
    do {
        place = least_slow(slots, &least);
        if (mp_slot_rank(least) >= rank)
            return;
    } while (!swap_in(work, place, least, rank));
    if (later)
        defer(thread, work,
              (struct deferred){TAKEN, lock, place, slot, mp_load(&mp_unwinder.generation)},
              floor_of(thread, record->start));
}

/* Finds the call's cause, and keeps the call if there are `slots` for it. */
static void examine(struct mp_thread *thread, const struct slots *slots,
                    const struct mp_record *call, uint64_t duration)
{
    /* First, so that as little as possible lies between the call and the counts. */
    struct mp_usage after;
    bool counted = mp_read_counts(&after);
    struct mp_aside aside;
    mp_step_aside(&aside);
    if (mp_is_still_own(thread, &aside)) {
        uint64_t slack = call->start == thread->guessed_start ? thread->slack : 0;
        struct mp_cause cause = counted ? mp_find_cause(thread, call, duration, slack, &after)
                                        : (struct mp_cause){.kind = MP_CAUSE_UNKNOWN};
        mp_count_glibc_wait(&cause);
        if (slots)
            keep(thread, *slots, call, duration, slack, cause);
    }
    mp_step_back(&aside);
    mp_discount_since(thread, call->start + call->duration);
}

uint64_t mp_offer_slow_call(struct mp_thread *thread, const struct mp_record *call,
                            uint64_t duration)
{
    /* Read once, since `ctl` may change it. */
    uint64_t chosen_ns = mp_load(&mp_state->slow.threshold_ns);
    uint64_t threshold = mp_ticks_of_ns(chosen_ns ? chosen_ns : SLOW_FROM_NS);
    if (duration <= threshold || !mp_thread_is_registered())
        return threshold;
    struct mp_function *function =
        mp_function_of(mp_detail_probe(((const struct mp_cell *)mp_at(call->cell))->detail));
    /* Sampling promises every stall, so those do not compete for the few places. */
    bool is_stall = thread->sampling.is_on && mp_is_stall(duration) &&
                    function->role != MP_ROLE_WAIT && function->role != MP_ROLE_SLEEP;
    bool keeps_many = chosen_ns || is_stall;
    struct slots slots = {.count = mp_slow_capacity(keeps_many)};
    if (function->listed)
        slots.items =
            mp_ensure(&function->slow[keeps_many], slots.count * sizeof *slots.items, NULL);
    if (!slots.items)
        return UINT64_MAX;
    uint64_t least;
    least_slow(slots, &least);
    if (mp_slot_rank(least) && chosen_ns)
        mp_pass_limit(MP_LIMIT_SLOW_PER_FUNCTION);
    uint64_t waits_from =
        mp_may_wait_in_glibc(function) ? mp_ticks_of_ns(GLIBC_WAITS_FROM_NS) : UINT64_MAX;
    if (mp_slow_rank(duration) > mp_slot_rank(least))
        examine(thread, &slots, call, duration);
    else if (duration > waits_from && mp_may_have_waited_in_glibc(thread, function))
        examine(thread, NULL, call, duration);
    if (is_stall && !chosen_ns)
        return threshold;
    return MP_MAX(threshold,
                  MP_MIN(waits_from, mp_log_linear_lowest(mp_slot_rank(least), MP_RANK_BITS)));
}

bool mp_has_deferred_stacks(const struct mp_thread *thread)
{
    const struct slow_work *work = mp_at(thread->slow.work);
    for (size_t i = 0; thread->slow.work && i < MOST_DEFERRED; i++)
        if (mp_load(&work->deferred[i].stage) == WAITING)
            return true;
    return false;
}

/* Replaces the call's record by one with its stack, unless a slower call has replaced it first. */
static void unwind_deferred(struct slow_work *own, const struct deferred *deferred,
                            const struct mp_snapshot *snapshot, struct mp_thread *to_explain)
{
    bool current = mp_load(deferred->place) == deferred->slot &&
                   deferred->generation == mp_load(&mp_unwinder.generation);
    struct mp_slow_call *call = current ? spare_record(own) : NULL;
    if (!call)
        return;
    uint64_t began = mp_now();
    mp_copy(call, mp_at((mp_ref)deferred->slot), offsetof(struct mp_slow_call, modules));
    bool truncated;
    size_t depth =
        mp_unwind_snapshot(&mp_unwinder, snapshot, call->stack, MP_COUNT(call->stack), &truncated);
    settle_stack(call, depth, truncated, began);
    if (to_explain)
        mp_explain_wait(to_explain, call);
    swap_in(own, deferred->place, deferred->slot, mp_slot_rank(deferred->slot));
}

void mp_unwind_deferred_stacks(struct mp_thread *thread, bool ending)
{
    struct slow_work *work = mp_at(thread->slow.work);
    for (size_t i = 0; thread->slow.work && i < MOST_DEFERRED; i++) {
        struct deferred *deferred = &work->deferred[i];
        uint32_t stage = mp_load(&deferred->stage);
        if (stage != WAITING || (!ending && mp_holds_lock(thread, deferred->lock)) ||
            mp_is_short_of_stack())
            continue;
        struct mp_aside aside;
        mp_step_aside(&aside);
        /* Another thread's spare record is not ours to use. */
        struct slow_work visitor;
        visitor.spare = 0;
        bool pinned = mp_pin_objects();
        if (pinned && mp_compare_exchange(&deferred->stage, &stage, TAKEN)) {
            unwind_deferred(thread == mp_self.thread ? work : &visitor, deferred,
                            &work->snapshots[i], thread == mp_self.thread ? thread : NULL);
            mp_store_release(&deferred->stage, FREE);
        }
        if (pinned)
            mp_unpin_objects();
        mp_step_back(&aside);
    }
}
