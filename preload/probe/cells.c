#include "probe/cells.h"

#include "probe/features.h"
#include "probe/histogram.h"
#include "probe/idle_sites.h"
#include "probe/joining.h"
#include "probe/sites.h"
#include "runtime/registry.h"
#include "runtime/storage.h"

enum { NO_SITE = 1 };

/* A lock's record may move to another address, and its cells go with it. */
static uint64_t lasting_detail(uint64_t detail, mp_ref lock)
{
    return lock ? (detail & ~MP_DETAIL_VALUE_MASK) | lock : detail;
}

static mp_ref *chain_of(struct mp_thread *thread, uint64_t key, uint64_t detail, mp_ref lock)
{
    return &thread->chains[mp_cell_slot(key, lasting_detail(detail, lock))];
}

static struct mp_cell *newest_with(struct mp_thread *thread, uint64_t key, uint64_t detail,
                                   mp_ref lock)
{
    for (mp_ref ref = *chain_of(thread, key, detail, lock); ref;) {
        struct mp_cell *cell = mp_at(ref);
        if (cell->key == key && cell->lock == lock &&
            lasting_detail(cell->detail, lock) == lasting_detail(detail, lock))
            return cell;
        ref = cell->next_in_chain;
    }
    return NULL;
}

void mp_clear_cell(struct mp_cell *cell)
{
    cell->count = cell->inner = cell->failed = cell->recursive = 0;
    cell->gap = (struct mp_gap){.until = -1};
    cell->untimed_inner = cell->interval_end = cell->recent_max = cell->flushed_sum = 0;
    cell->probes = cell->priced = cell->inner_probes = cell->recursive_probes = 0;
    mp_histogram_clear(&cell->time);
    MP_EACH_FEATURE (feature, clear_cell)
        feature->clear_cell(cell);
}

/* Puts a cell in use, even if `ctl` is resetting, switching or changing the rate right now. */
static struct mp_cell *open_cell(struct mp_thread *thread, struct mp_cell *cell)
{
    uint32_t epoch;
    do {
        epoch = mp_load(&mp_state->epoch);
        if (cell->epoch != epoch)
            mp_clear_cell(cell);
        mp_store_release(&cell->epoch, epoch);
        __atomic_store_n(&cell->match, cell->key, __ATOMIC_SEQ_CST);
    } while (epoch != __atomic_load_n(&mp_state->epoch, __ATOMIC_SEQ_CST));
    uint32_t probe = mp_detail_probe(cell->detail);
    if (__atomic_load_n(&mp_function_of(probe)->off, __ATOMIC_SEQ_CST) ||
        __atomic_load_n(&mp_state->changes, __ATOMIC_SEQ_CST) != thread->changes)
        mp_store(&cell->match, 0);
    if (cell->sample == 1)
        mp_cache_cell(thread, cell);
    return cell;
}

static struct mp_cell *overflow_cell(struct mp_thread *thread, uint64_t detail);

static struct mp_cell *recursion_cell_of(struct mp_thread *thread, uint32_t probe, bool may_add)
{
    struct mp_cell *cell = newest_with(thread, NO_SITE, mp_detail(probe, 0), 0);
    if (!cell && may_add)
        cell = overflow_cell(thread, mp_detail(probe, 0));
    return cell ? mp_at(cell->recursion_cell) : NULL;
}

static void publish(struct mp_thread *thread, struct mp_cell *cell)
{
    cell->epoch = mp_load(&mp_state->epoch);
    cell->time.min = UINT64_MAX;
    cell->gap.until = -1;
    mp_push(&thread->cells, cell, &cell->next);
    if (cell->lock)
        mp_push(&((struct mp_lock *)mp_at(cell->lock))->cells, cell, &cell->next_of_lock);
}

static struct mp_cell *add_sibling(struct mp_thread *thread, struct mp_cell *first, uint32_t rate)
{
    struct mp_cell *cell = mp_allocate_own(thread, sizeof *cell);
    if (!cell)
        return NULL;
    cell->key = first->key;
    cell->detail = first->detail;
    cell->sample = rate;
    cell->first_sibling = mp_ref_of(first);
    cell->site = first->site;
    cell->forwards = first->forwards;
    cell->lock = first->lock;
    cell->recursion_cell = first->recursion_cell;
    publish(thread, cell);
    mp_push(&first->next_sibling, cell, &cell->next_sibling);
    return cell;
}

struct mp_cell *mp_cell_at_rate(struct mp_thread *thread, const struct mp_cell *cell, uint32_t rate)
{
    struct mp_cell *first = mp_at(cell->first_sibling), *sibling = first;
    while (sibling->sample != rate && sibling->next_sibling)
        sibling = mp_at(sibling->next_sibling);
    if (sibling->sample != rate && !(sibling = add_sibling(thread, first, rate)))
        return NULL;
    sibling->detail = first->detail;
    if (mp_load(&sibling->match) && sibling->epoch == mp_load(&mp_state->epoch))
        return sibling;
    bool is_outdated = !mp_load(&first->match);
    open_cell(thread, sibling);
    /* Only a look-up can tell whether the key still means what it did. */
    if (is_outdated)
        mp_store(&sibling->match, 0);
    return sibling;
}

static struct mp_cell *add(struct mp_thread *thread, uint64_t key, uint64_t detail, mp_ref site,
                           struct mp_lock *lock)
{
    uint32_t probe = mp_detail_probe(detail);
    bool may_recurse = mp_function_of(probe)->may_recurse;
    bool needs_other = may_recurse && !(key == NO_SITE && detail == mp_detail(probe, 0));
    struct mp_cell *recursion_cell =
        may_recurse ? recursion_cell_of(thread, probe, needs_other) : NULL;
    struct mp_cell *cell =
        needs_other && !recursion_cell ? NULL : mp_allocate_own(thread, sizeof *cell);
    if (!cell)
        return NULL;
    cell->key = key;
    cell->detail = detail;
    cell->sample = 1;
    cell->first_sibling = mp_ref_of(cell);
    cell->site = site;
    cell->forwards = mp_merely_forwards(probe);
    cell->lock = mp_ref_of(lock);
    cell->recursion_cell = mp_ref_of(recursion_cell ? recursion_cell : cell);
    publish(thread, cell);
    mp_push(chain_of(thread, key, detail, cell->lock), cell, &cell->next_in_chain);
    if (site) {
        mp_mark_site_if_in_idle_call(thread, mp_at(site));
        ++*(lock ? &thread->locks.cell_count : &thread->cell_count);
    }
    return open_cell(thread, cell);
}

static struct mp_cell *in_use_with(struct mp_thread *thread, uint64_t key, uint64_t detail,
                                   mp_ref lock)
{
    struct mp_cell *cell = newest_with(thread, key, detail, lock);
    if (!cell || mp_load(&cell->match) != key || cell->detail != detail)
        return NULL;
    mp_cache_cell(thread, cell);
    return cell;
}

static struct mp_cell *in_use(struct mp_thread *thread, uint64_t key, uint64_t detail)
{
    struct mp_cell *cell = mp_cached_cell(thread, key, detail);
    return cell ? cell : in_use_with(thread, key, detail, 0);
}

/* Takes up the cell that has this key again, if the key still means what it did. */
static struct mp_cell *reopen(struct mp_thread *thread, uint64_t key, uint64_t detail, mp_ref site,
                              const struct mp_lock *lock)
{
    struct mp_cell *cell = newest_with(thread, key, detail, mp_ref_of(lock));
    if (!cell || cell->site != site)
        return NULL;
    cell->detail = detail;
    return open_cell(thread, cell);
}

static struct mp_cell *overflow_cell(struct mp_thread *thread, uint64_t detail)
{
    struct mp_cell *cell = in_use(thread, NO_SITE, detail);
    if (!cell)
        cell = reopen(thread, NO_SITE, detail, 0, NULL);
    return cell ? cell : add(thread, NO_SITE, detail, 0, NULL);
}

struct mp_cell *mp_cell_of_skipped(struct mp_thread *thread, uint32_t probe, uint32_t rate)
{
    struct mp_cell *cell = reopen(thread, MP_KEY_OF_SKIPPED, mp_detail(probe, 0), 0, NULL);
    if (!cell)
        cell = add(thread, MP_KEY_OF_SKIPPED, mp_detail(probe, 0), 0, NULL);
    return cell ? mp_cell_at_rate(thread, cell, rate) : NULL;
}

static mp_ref site_of(const struct mp_origin *origin)
{
    return origin->frames ? mp_site_of(origin->key, origin->frames, origin->depth)
                          : mp_site_of(origin->key, &origin->caller, 1);
}

struct mp_cell *mp_cell_at_site(struct mp_thread *thread, const struct mp_origin *origin,
                                uint64_t detail, struct mp_lock *lock, bool may_add)
{
    struct mp_cell *cell = lock ? in_use_with(thread, origin->key, detail, mp_ref_of(lock)) : NULL;
    if (cell || (!may_add && !newest_with(thread, origin->key, detail, mp_ref_of(lock))))
        return cell;
    bool needs_site = mp_detail_probe(detail) != MP_PROBE_CALIBRATION;
    mp_ref site = needs_site ? site_of(origin) : 0;
    cell = reopen(thread, origin->key, detail, site, lock);
    return cell || !may_add || (needs_site && !site) ? cell
                                                     : add(thread, origin->key, detail, site, lock);
}

static struct mp_cell *site_cell(struct mp_thread *thread, const struct mp_origin *origin,
                                 uint64_t detail)
{
    bool full = thread->cell_count >= MP_MOST_SITE_ROWS;
    bool has_room = !full && !mp_storage_is_tight();
    struct mp_cell *cell = mp_cell_at_site(thread, origin, detail, NULL, has_room);
    if (!cell && !has_room)
        mp_pass_limit(full ? MP_LIMIT_SITE_ROWS : MP_LIMIT_TIGHT_STATE);
    return cell;
}

struct mp_cell *mp_find_cell(struct mp_thread *thread, const struct mp_origin *origin,
                             uint64_t detail)
{
    struct mp_cell *cell = in_use(thread, origin->key, detail);
    if (cell)
        return cell;
    uint64_t whole = detail;
    MP_EACH_FEATURE (feature, find_cell) {
        if ((cell = feature->find_cell(thread, origin, &detail)))
            return cell;
    }
    if (detail != whole && (cell = in_use(thread, origin->key, detail)))
        return cell;
    cell = site_cell(thread, origin, detail);
    return cell ? cell : overflow_cell(thread, detail);
}
