/*
 * Adding up takes many stores, and a kill may fall between any two. So the row exists twice: a
 * thread is added to the copy that nobody reads, and one store then shows that copy and hides the
 * thread. The other copy catches up unseen.
 */
#include "probe/shared_row.h"

#include "base/text.h"
#include "probe/cells.h"
#include "probe/features.h"
#include "probe/histogram.h"
#include "probe/recursion.h"
#include "probe/sampling.h"
#include "probe/timeline.h"
#include "profile/section.h"
#include "runtime/clock.h"
#include "runtime/registry.h"
#include "runtime/storage.h"

/* Other cells need no limit: each is like one of some thread's, and those have theirs. */
enum { MOST_LOCK_CELLS = 2048 };

/* The copy that is read, except while it is being added to. The other follows it in memory. */
static struct mp_thread *first_copy(void)
{
    if (mp_state->shared_row)
        return mp_at((mp_ref)mp_state->shared_row);
    struct mp_thread *copies = mp_allocate_shared(2 * sizeof *copies);
    for (int i = 0; copies && i < 2; i++) {
        copies[i].finished = 1;
        mp_push(&mp_state->threads, &copies[i], &copies[i].next);
    }
    return copies;
}

static void show(const struct mp_thread *copy, const struct mp_thread *hidden)
{
    mp_exchange(&mp_state->shared_row, (uint64_t)mp_ref_of(hidden) << 32 | mp_ref_of(copy));
}

/* What tells the cells of the shared row apart. */
struct identity {
    uint64_t key, detail;
    mp_ref site, lock;
    uint32_t sample;
};

static bool has_room_for(const struct mp_thread *row, struct mp_lock *lock)
{
    if (row->locks.cell_count < MOST_LOCK_CELLS || mp_load(&lock->contention))
        return true;
    mp_store(&lock->partial, 1);
    if (!mp_exchange(&mp_state->locks.overflowed, 1))
        mp_note("limit",
                "there were too many locks to keep apart (%d for the threads that share a row, by "
                "call site); the rest share an overflow row, except for contended ones",
                MOST_LOCK_CELLS);
    return false;
}

static struct mp_cell *cell_for(struct mp_thread *row, struct identity is)
{
    mp_ref *chain = &row->chains[mp_cell_slot(is.key + is.lock, is.detail)];
    for (mp_ref ref = *chain; ref;) {
        struct mp_cell *cell = mp_at(ref);
        if (cell->key == is.key && cell->detail == is.detail && cell->site == is.site &&
            cell->lock == is.lock && cell->sample == is.sample)
            return cell;
        ref = cell->next_in_chain;
    }
    if (is.lock && !has_room_for(row, mp_at(is.lock)))
        return cell_for(row, (struct identity){is.key, is.detail, is.site, 0, is.sample});
    struct mp_cell *cell = mp_allocate_own(row, sizeof *cell);
    if (!cell)
        return NULL;
    cell->key = is.key;
    cell->detail = is.detail;
    cell->site = is.site;
    cell->lock = is.lock;
    cell->sample = is.sample;
    cell->recursion_cell = mp_ref_of(cell);
    cell->time.min = UINT64_MAX;
    row->locks.cell_count += is.lock != 0;
    mp_push(&row->cells, cell, &cell->next);
    mp_push(chain, cell, &cell->next_in_chain);
    return cell;
}

static bool add_cell(struct mp_thread *row, const struct mp_cell *cell)
{
    /* A lock's record may have had many addresses. */
    uint64_t detail = cell->lock ? cell->detail & ~MP_DETAIL_VALUE_MASK : cell->detail;
    struct mp_cell *sum =
        cell_for(row, (struct identity){cell->key, detail, cell->site, cell->lock, cell->sample});
    if (!sum)
        return false;
    if (sum->epoch != cell->epoch) {
        mp_clear_cell(sum);
        mp_store_release(&sum->epoch, cell->epoch);
    }
    struct mp_view view = mp_own_view();
    sum->count += cell->count;
    sum->gap.skipped += cell->gap.skipped;
    sum->failed += cell->failed;
    sum->inner += cell->inner;
    sum->untimed_inner += cell->untimed_inner;
    sum->probes += cell->probes;
    sum->priced += cell->priced;
    sum->inner_probes += cell->inner_probes;
    sum->forwarded += cell->forwarded;
    sum->recursive += mp_covered_part(&view, cell, cell->recursive);
    sum->recursive_probes += mp_covered_part(&view, cell, cell->recursive_probes);
    sum->recursion.ticks = sum->recursive;
    MP_EACH_FEATURE (feature, merge_cell) {
        if (!feature->merge_cell(row, sum, cell))
            return false;
    }
    return mp_histogram_merge(row, &sum->time, &cell->time);
}

static bool add_thread(struct mp_thread *row, const struct mp_thread *thread, uint32_t epoch)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_cell, cell, thread->cells)
        if (cell->epoch == epoch && !add_cell(row, cell))
            return false;
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++)
        row->sampling.gaps[probe].skipped += mp_skipped_since_reset(thread, probe);
    row->overhead += mp_measuring_ticks(thread);
    row->earlier += 1 + thread->earlier;
    return true;
}

/* As after `ctl reset`, the cells stay, since slow calls refer to them, and are cleared on use. */
static void forget_numbers(struct mp_thread *thread, uint32_t epoch)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_cell, cell, thread->cells) {
        if (cell->epoch != epoch)
            continue;
        if (cell->interval_end)
            mp_timeline_advance(cell, mp_now());
        mp_store(&cell->match, 0);
        mp_store(&cell->epoch, epoch - 1);
        mp_zero(mp_recursion_of(cell), sizeof cell->recursion);
    }
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++)
        mp_store(&thread->sampling.skipped_at_reset[probe], thread->sampling.gaps[probe].skipped);
    thread->books_at_reset = thread->books;
    thread->overhead_at_reset = thread->overhead;
}

bool mp_shared_row_absorb(struct mp_thread *thread)
{
    /* That is for good, so a copy that was left half done is never used again. */
    struct mp_thread *copies = mp_load(&mp_state->out_of_room) ? NULL : first_copy();
    uint32_t epoch = mp_load(&mp_state->epoch);
    for (uint32_t probe = 0; copies && probe < MP_CATALOG_SIZE; probe++)
        mp_book_skipped(thread, probe);
    if (!copies || !add_thread(&copies[1], thread, epoch))
        return false;
    show(&copies[1], thread);
    if (add_thread(&copies[0], thread, epoch))
        show(&copies[0], thread);
    forget_numbers(thread, epoch);
    return true;
}

void mp_shared_row_release(void)
{
    mp_store_release(&mp_state->shared_row, (mp_ref)mp_state->shared_row);
}
