#include "probe/passing.h"

#include "runtime/storage.h"

/* Eight places for each cell keep most out of each other's way. */
enum { PLACES_PER_CELL = 8, FEWEST_PLACES = 128, MOST_PLACES = 32768, GROWTH = 4 };

static void grow_table(struct mp_thread *thread, uint32_t places)
{
    mp_ref cells = mp_ref_of(mp_allocate_own(thread, sizeof cells * places));
    if (!cells)
        return;
    /* In this order, a signal handler that looks in between stays within the table. */
    mp_store(&thread->sampled_cells, cells / sizeof cells);
    mp_compiler_barrier();
    mp_store(&thread->sampled_mask, places - 1);
}

void mp_keep_sampled(struct mp_thread *thread, struct mp_cell *cell)
{
    struct mp_cell *first = mp_at(cell->first_sibling);
    thread->sampled_count += !first->was_sampled;
    first->was_sampled = true;
    uint32_t places = thread->sampled_mask + 1;
    if (thread->sampled_count * PLACES_PER_CELL > places && places < MOST_PLACES)
        grow_table(thread, MP_MAX(places * GROWTH, (uint32_t)FEWEST_PLACES));
    if (thread->sampled_mask)
        *mp_place_of_sampled(thread, cell->key, cell->detail) = mp_ref_of(cell);
}

void mp_adopt_frames(struct mp_thread *thread, struct mp_frame *frame)
{
    struct mp_frame *at = frame;
    while (at->flags & MP_FRAME_BARE && at->up)
        at = mp_at(at->up);
    while (at != frame && at->down) {
        at = mp_at(at->down);
        at->pulse = thread->pulse;
        at->since = thread->read_at;
        at->books = thread->books;
        if (mp_function_of(mp_probe_of_frame(at))->may_recurse)
            mp_mark_recursion(at, mp_at(at->cell));
        at->flags &= ~MP_FRAME_BARE;
    }
}

void mp_book_passed_call(struct mp_thread *thread, const struct mp_frame *frame)
{
    struct mp_cell *cell = mp_at(frame->cell);
    struct mp_books *books = &thread->books;
    /* A wrapper's is counted by its thread, so its cell could not take it into account. */
    if (cell->gap.skipped) {
        mp_local_add(&cell->inner, books->accounted - frame->books.accounted);
        mp_local_add(&cell->inner_probes, books->accounted_probes - frame->books.accounted_probes);
    }
    books->accounted = frame->books.accounted;
    books->accounted_probes = frame->books.accounted_probes;
}

void mp_close_unclocked(struct mp_thread *thread, struct mp_frame *frame)
{
    if (!(frame->flags & MP_FRAME_BARE)) {
        mp_close_recursion(frame, 0, 0);
        mp_book_passed_call(thread, frame);
    }
    mp_pop_frame(thread, frame);
}
