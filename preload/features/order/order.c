#include "features/order/order.h"

#include "base/hash.h"
#include "base/sys.h"
#include "features/frees/frees.h"
#include "features/locks/lock_table.h"
#include "features/locks/older_holds.h"
#include "features/order/inversions.h"
#include "features/order/queue.h"
#include "loader/object.h"
#include "probe/overhead.h"
#include "probe/sites.h"
#include "runtime/clock.h"
#include "runtime/registry.h"
#include "runtime/return_stubs.h"
#include "runtime/storage.h"

enum { END_BITS = 12, KNOWN_BITS = 14, FLAG_SHIFT = 56 };

/* Mapped at the image's first nesting. */
struct order {
    /* By hash of the address: how many locks have ended. It outdates their keys in `known`. */
    uint32_t ends[1 << END_BITS];
    /* Keys of nestings that the graph has been given. Read by all, and seldom written. */
    uint64_t known[1 << KNOWN_BITS][2];
    struct mp_order_queue queue;
};

MP_SET_AT_FORK static struct order *present, *inherited;

MP_INLINE uint32_t *ends_at(struct order *order, uint64_t address)
{
    return &order->ends[mp_hash_word(address & MP_DETAIL_VALUE_MASK, END_BITS)];
}

struct lookup {
    uint64_t key, *known;
};

/* Its place depends on the addresses alone, so that new lives of old locks touch no new page. */
MP_INLINE struct lookup look_up_holds(struct order *order, const struct mp_thread *thread,
                                      uint32_t count)
{
    uint64_t hash = 0, changes = mp_load(&order->queue.restarts);
    for (const struct mp_held *held = thread->locks.held; count--; held++) {
        hash = mp_mix(hash, held->address ^ (uint64_t)held->flags << FLAG_SHIFT);
        changes += mp_load(ends_at(order, held->address));
    }
    return (struct lookup){hash + changes, order->known[hash >> (64 - KNOWN_BITS)]};
}

static mp_ref site_of(uintptr_t caller)
{
    caller = mp_real_caller(caller);
    return mp_is_own_code(caller) ? 0 : mp_site_of(caller, &caller, 1);
}

static struct mp_taken taken_by(const struct mp_held *held)
{
    mp_ref site = held->cell ? ((const struct mp_cell *)mp_at(held->cell))->site : 0;
    return (struct mp_taken){held->address, site ? site : site_of(held->caller),
                             held->flags & MP_HELD_SHARED};
}

/* A signal handler may see a place that is claimed, and was never filled. */
static bool is_in_force(const struct mp_held *held)
{
    return held->address && !(held->flags & MP_HELD_SUSPENDED) &&
           !mp_load(&mp_state->locks.has_stale_holds[(held->address & MP_USER_LOCK) != 0]);
}

/* Keeps the first holds, which guard the rest, and the latest. */
static void add_outer(struct mp_nesting *nesting, const struct mp_held *held)
{
    for (uint32_t i = 1; i < nesting->count; i++)
        if (nesting->locks[i].address == held->address)
            return;
    if (nesting->count == MP_COUNT(nesting->locks)) {
        nesting->is_partial = true;
        nesting->count--;
        for (uint32_t i = 1 + MP_MOST_OUTER / 2; i < nesting->count; i++)
            nesting->locks[i] = nesting->locks[i + 1];
    }
    nesting->locks[nesting->count++] = taken_by(held);
}

/* Returns false if the latest hold says nothing of the order. */
static bool describe(struct mp_nesting *nesting, struct mp_thread *thread, uint32_t count)
{
    const struct mp_held *held = thread->locks.held, *inner = &held[count - 1];
    const struct mp_older_holds *older = mp_at(thread->locks.older_holds);
    nesting->witness =
        (struct mp_witness){mp_ref_of(thread), thread->tid, thread->order.unseen_holds};
    nesting->count = 1;
    nesting->is_partial = thread->locks.older_holds && older->count && !mp_load(&older->outdated);
    if (inner->flags & MP_HELD_AGAIN)
        return false;
    for (; held < inner; held++) {
        if (!is_in_force(held))
            continue;
        if (held->address != inner->address) {
            add_outer(nesting, held);
            continue;
        }
        /* It got a lock that it seemed to hold, so the earlier hold had ended unseen. */
        if (!(held->flags & inner->flags & MP_HELD_SHARED))
            mp_note_handover(inner->address);
        return false;
    }
    nesting->locks[0] = taken_by(inner);
    return nesting->count > 1;
}

static bool watch(uint64_t key)
{
    const struct mp_lock *lock = mp_find_lock(key);
    uintptr_t address = key & MP_DETAIL_VALUE_MASK;
    return lock && lock->initialised ? mp_watch_initialised_for_free(address)
                                     : mp_watch_for_free(address);
}

/* Returns false if it is worth another try. */
static bool submit(struct order *order, const struct mp_nesting *nesting)
{
    if (!mp_queue_admits_nesting(&order->queue))
        return false;
    if (nesting->is_partial)
        mp_pass_limit(MP_LIMIT_OUTER);
    for (uint32_t i = 0; i < nesting->count; i++) {
        if (!watch(nesting->locks[i].address)) {
            mp_pass_limit(MP_LIMIT_NESTINGS);
            return true;
        }
    }
    return mp_queue_submit(&order->queue, nesting);
}

/* `caller` is 0, or replaces that of the latest hold. */
static __attribute__((noinline)) int learn(uint32_t count, enum mp_lock_kind kind, uintptr_t caller)
{
    struct mp_thread *thread = mp_self.thread;
    uint64_t began = mp_now(), stamp = mp_self.stamp;
    struct order *order = mp_map_once((void **)&present, sizeof *present);
    if (!order) {
        mp_pass_limit(MP_LIMIT_NESTINGS);
        return 0;
    }
    struct lookup found = look_up_holds(order, thread, count);
    struct mp_nesting nesting;
    nesting.kind = kind;
    bool matters = describe(&nesting, thread, count);
    if (matters && caller)
        nesting.locks[0].site = site_of(caller);
    thread->order.is_witness |= matters;
    if (!matters || submit(order, &nesting)) {
        mp_store(&found.known[1], mp_load(&found.known[0]));
        mp_store(&found.known[0], found.key);
    }
    /* A signal handler may have forked. */
    if (stamp == mp_image.stamp)
        mp_discount_since(thread, began);
    return 0;
}

MP_INLINE bool is_known(uint32_t count)
{
    struct order *order = mp_load(&present);
    if (!order)
        return false;
    struct lookup found = look_up_holds(order, mp_self.thread, count);
    return mp_likely(mp_load(&found.known[0]) == found.key) ||
           mp_load(&found.known[1]) == found.key;
}

/* 0 unless it is nested. `ctl` may forget the holds at any moment. */
MP_INLINE uint32_t count_nested_holds(void)
{
    uint32_t count = mp_load(&mp_self.thread->locks.held_count);
    return count > 1 && count <= MP_HELD_SLOTS ? count : 0;
}

int mp_order_nested(uint32_t probe)
{
    uint32_t count = count_nested_holds();
    if (!count || !mp_state->order.is_checked || is_known(count))
        return 0;
    return learn(count, mp_function_of(probe)->lock_kind, 0);
}

void mp_order_user_attempted(uint32_t probe)
{
    if (mp_thread_is_registered() && mp_has_named_unlock &&
        mp_role_waits_for_lock(mp_role_of(probe)))
        mp_order_nested(probe);
}

void mp_order_retaken(uintptr_t mutex, uintptr_t caller)
{
    uint32_t count = mp_thread_is_registered() ? count_nested_holds() : 0;
    if (count && mp_state->order.is_checked &&
        mp_self.thread->locks.held[count - 1].address == (mutex & MP_DETAIL_VALUE_MASK) &&
        !is_known(count))
        learn(count, MP_KIND_MUTEX, caller);
}

static bool is_held_by_another(uintptr_t address)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_thread, thread, mp_state->threads) {
        uint32_t count = mp_load(&thread->locks.held_count);
        for (uint32_t i = 0; i < MP_MIN(count, (uint32_t)MP_HELD_SLOTS); i++) {
            const struct mp_held *held = &thread->locks.held[i];
            if (mp_load(&held->address) == address &&
                !(mp_load(&held->flags) & (MP_HELD_SHARED | MP_HELD_SUSPENDED)))
                return true;
        }
    }
    return false;
}

/* What it has said is void, so any thread that does the same must say it again. */
static void discredit(struct mp_thread *thread)
{
    thread->order.is_witness = 0;
    mp_store(&thread->order.unseen_holds, thread->order.unseen_holds + 1);
    if (present)
        mp_fetch_add(&present->queue.restarts, 1);
}

void mp_order_releasing(uintptr_t address)
{
    bool is_registered = mp_thread_is_registered();
    if (!mp_load(&mp_image.stamp) || mp_self.busy || !mp_state->order.is_checked ||
        (is_registered && mp_holds_lock(mp_self.thread, address)) || mp_is_handed_over(address))
        return;
    if (is_held_by_another(address))
        mp_note_handover(address);
    else if (is_registered && mp_self.thread->order.is_witness)
        discredit(mp_self.thread);
}

void mp_order_lock_ended(uintptr_t address)
{
    struct order *order = mp_load_acquire(&present);
    if (!mp_unwatch_address(address) || !order)
        return;
    uint64_t began = mp_now();
    mp_fetch_add(ends_at(order, address), 1);
    struct mp_nesting end;
    end.count = 1;
    end.locks[0].address = address;
    mp_queue_submit(&order->queue, &end);
    if (mp_thread_is_registered())
        mp_discount_since(mp_self.thread, began);
}

static void start(void)
{
    mp_state->order.is_checked = 1;
}

static void unmap(struct order **order)
{
    if (*order)
        mp_sys(SYS_munmap, *order, sizeof **order);
    *order = NULL;
}

/* The parent's stays mapped: the fork may have come from a handler that interrupted its use. */
static void forget(void)
{
    mp_forget_handovers();
    if (!present)
        return;
    unmap(&inherited);
    inherited = present;
    present = NULL;
}

static void release(struct mp_thread *thread)
{
    (void)thread;
    unmap(&present);
    unmap(&inherited);
}

static void finish(struct mp_thread *thread)
{
    if (present && mp_ref_of(thread) == mp_load(&mp_state->threads))
        mp_queue_flush(&present->queue);
}

static void end_locks_in(const struct mp_module *module)
{
    mp_each_watched(module->start, module->end - module->start, mp_order_lock_ended);
}

const struct mp_feature mp_order_feature = {
    .forget = forget,
    .start = start,
    .thread_stop = finish,
    .thread_release = release,
    .module_unloaded = end_locks_in,
};
