#include "features/heap/ledger.h"

#include "arch_pair.h"
#include "features/heap/curve.h"
#include "features/heap/recent_stacks.h"
#include "features/heap/updates.h"
#include "probe/overhead.h"
#include "probe/stacks.h"
#include "runtime/clock.h"
#include "runtime/storage.h"

static struct mp_heap_site *site_of_stack(mp_ref stack, struct mp_heap_key key, uint32_t most_sites)
{
    struct mp_heap_of_image *heap = &mp_state->heap;
    mp_ref *list = stack ? &((struct mp_site *)mp_at(stack))->heap_sites : &heap->without_stack;
    struct mp_heap_site *site;
    for (mp_ref ref = mp_load_acquire(list); ref; ref = site->next_of_stack) {
        site = mp_at(ref);
        if (site->key.probe == key.probe && site->key.size_class == key.size_class)
            return site;
    }
    if (mp_load(&heap->site_count) >= most_sites) {
        mp_pass_limit(MP_LIMIT_HEAP_SITES);
        return NULL;
    }
    if (!(site = mp_allocate_shared(sizeof *site)))
        return NULL;
    site->stack = stack;
    site->key = key;
    mp_fetch_add(&heap->site_count, 1);
    mp_push(&heap->sites, site, &site->next);
    mp_push(list, site, &site->next_of_stack);
    return site;
}

struct mp_heap_site *mp_heap_site_of(struct mp_thread *thread, uint32_t probe, uint64_t size,
                                     enum mp_memory_kind kind, uintptr_t caller)
{
    struct mp_heap_key key = {probe, mp_size_class(size), kind};
    bool is_exact = mp_state->heap.mode == MP_HEAP_EXACT;
    uint32_t most = mp_heap_limit(&mp_state->heap, MP_MOST_HEAP_SITES);
    mp_ref stack = is_exact ? mp_recent_full_stack(thread, caller) : mp_full_stack(thread, caller);
    struct mp_heap_site *site = site_of_stack(stack, key, most - most / 8);
    if (!site)
        site = site_of_stack(mp_short_stack(stack), key, most);
    return site ? site : site_of_stack(0, key, UINT32_MAX);
}

static void add(uint64_t *place, uint64_t change)
{
    if (change)
        mp_shared_add(place, change);
}

static void add_amount(struct mp_amount *place, struct mp_amount change)
{
    add(&place->bytes, change.bytes);
    add(&place->blocks, change.blocks);
    add(&place->variance, change.variance);
}

static struct mp_amount negative(struct mp_amount amount)
{
    return (struct mp_amount){-amount.bytes, -amount.blocks, -amount.variance};
}

void mp_count_allocation(struct mp_heap_site *site, struct mp_amount weight, uint64_t ticks)
{
    add(&site->counts.samples, 1);
    add_amount(&site->counts.allocated, weight);
    uint64_t weighted = MP_MAX(ticks * weight.blocks / MP_PARTS_PER_BLOCK, ticks);
    unsigned __int128 variance = (unsigned __int128)weighted * (weighted - ticks);
    add(&site->counts.ticks, weighted);
    add(&site->counts.ticks_variance,
        (uint64_t)MP_MIN(variance / MP_VARIANCE_UNIT, UINT64_C(1) << 52));
}

/* Peaks only rise, except at a reset, so their heights tell them apart. */
static void save_for_peak(struct mp_heap_site *site, const struct mp_ledger *ledger, uint64_t peak)
{
    uint64_t saved = mp_load_acquire(&site->peak);
    if (saved == peak || (saved > peak && saved <= mp_load(&ledger->peak)))
        return;
    struct mp_amount live = mp_load_amount(&site->live);
    if (mp_shared_compare_exchange(&site->peak, &saved, peak))
        site->at_peak = live;
}

static void save_for_checkpoints(struct mp_heap_site *site, uint64_t now)
{
    uint64_t origin = MP_MAX(mp_state->start_tick, mp_load(&mp_state->reset_tick));
    uint64_t saved = mp_load_acquire(&site->checkpoint);
    uint64_t latest = mp_checkpoint_of(mp_excess(now, origin));
    if (saved >= latest)
        return;
    uint64_t bytes = mp_load(&site->live.bytes);
    if (!mp_compare_exchange(&site->checkpoint, &saved, latest))
        return;
    for (uint64_t at = MP_MAX(saved, latest - MP_CHECKPOINTS) + 1; at <= latest; at++)
        site->held[at % MP_CHECKPOINTS] = bytes;
}

static void raise_to(uint64_t *place, uint64_t value)
{
    uint64_t before = mp_load(place);
    while (before < value && !mp_shared_compare_exchange(place, &before, value))
        continue;
}

enum { LIVE, PEAK };

/* Fills in what the ledger had before, and has now. */
static void move_ledger(struct mp_ledger *ledger, uint64_t bytes, bool may_be_peak, uint64_t old[2],
                        uint64_t new[2])
{
    bool is_alone = mp_load(mp_is_alone);
    do {
        old[LIVE] = is_alone ? mp_local_fetch_add(&ledger->live, bytes) : mp_load(&ledger->live);
        old[PEAK] = mp_load(&ledger->peak);
        new[LIVE] = old[LIVE] + bytes;
        new[PEAK] = may_be_peak ? MP_MAX(old[PEAK], new[LIVE]) : old[PEAK];
    } while (!is_alone && !mp_arch_swap_pair(ledger, old, new));
    if (is_alone && new[PEAK] > old[PEAK])
        raise_to(&ledger->peak, new[PEAK]);
}

static void change_held(struct mp_heap_site *site, struct mp_amount change, bool may_be_peak,
                        uint64_t now)
{
    if (!(change.bytes | change.blocks))
        return;
    struct mp_ledger *ledger = &mp_state->heap.ledgers[site->key.kind % MP_MEMORY_KINDS];
    uint64_t old[2], new[2];
    move_ledger(ledger, change.bytes, may_be_peak, old, new);
    if (may_be_peak)
        raise_to(&ledger->most, new[LIVE]);
    if (new[PEAK] > old[PEAK])
        mp_store(&ledger->peak_at, now);
    else
        save_for_peak(site, ledger, old[PEAK]);
    save_for_checkpoints(site, now);
    add_amount(&site->live, change);
}

/*
 * At the moment of a sample, that block is known to be there. With all that it stands for, the
 * smallest heap would seem to reach the mean gap at each one. So the heap is read in between.
 */
static struct mp_amount own_part(struct mp_amount weight, uint64_t size)
{
    return (struct mp_amount){size, MP_MIN(weight.blocks, (uint64_t)MP_PARTS_PER_BLOCK), 0};
}

static struct mp_amount others_part(struct mp_amount weight, uint64_t size)
{
    struct mp_amount own = own_part(weight, size);
    return (struct mp_amount){weight.bytes - size, weight.blocks - own.blocks, weight.variance};
}

void mp_raise_held(struct mp_heap_site *site, struct mp_amount weight, uint64_t size, uint64_t now)
{
    change_held(site, own_part(weight, size), true, now);
    mp_extend_curve(now);
    change_held(site, others_part(weight, size), false, now);
}

void mp_lower_held(struct mp_heap_site *site, struct mp_amount weight, uint64_t size, uint64_t now)
{
    change_held(site, negative(others_part(weight, size)), true, now);
    mp_extend_curve(now);
    change_held(site, negative(own_part(weight, size)), false, now);
}

void mp_count_lifetime(struct mp_heap_site *site, uint64_t blocks, uint64_t ticks)
{
    size_t range = 0;
    for (uint64_t end = mp_load(&mp_state->hz) / 1000000; range < MP_LIFETIMES - 1 && ticks >= end;
         end *= 10)
        range++;
    add(&site->counts.lifetimes[range], blocks);
}

void mp_close_ledgers(void)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_heap_site, site, mp_state->heap.sites) {
        struct mp_amount live = site->live;
        add_amount(&site->left, live);
        change_held(site, negative(live), false, mp_state->end_tick);
    }
    /* The last tenant may have been killed between the two. */
    for (size_t kind = 0; kind < MP_MEMORY_KINDS; kind++)
        mp_state->heap.ledgers[kind].live = 0;
}
