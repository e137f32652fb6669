#include "attach/code.h"

#include "cli/clock.h"
#include "remote/places.h"
#include "remote/standstill.h"

#include <unistd.h>

enum { PAGE = 4096, MOST_STANDSTILLS_TO_WRITE = 12, PAUSE_US = 2000 };

static const double patience_ns = 5e9;

enum direction { WRITE, RESTORE };

/* A system call for each page, and not for each edit, keeps the standstill short. */
struct page {
    uint64_t address;
    bool is_readable, is_changed;
    uint8_t bytes[PAGE];
    UT_hash_handle hh;
};

struct round {
    struct mp_visit *visit;
    enum direction direction;
    mp_edits edits;
    mp_standstill threads;
    struct mp_places *places; /* of each thread */
    bool *are_exact;
    struct page *pages;
};

static struct page *page_at(struct round *round, uint64_t address)
{
    struct page *page;
    address -= address % PAGE;
    HASH_FIND(hh, round->pages, &address, sizeof address, page);
    if (!page) {
        page = mp_allocate(1, sizeof *page);
        page->address = address;
        page->is_readable = mp_peek(&round->visit->target, address, page->bytes, PAGE);
        HASH_ADD(hh, round->pages, address, sizeof address, page);
    }
    return page;
}

/* Not if it is done already, or its object has gone, or a debugger has changed those bytes. */
static bool is_due(struct round *round, const struct mp_edit *edit)
{
    const uint8_t *expected = round->direction == WRITE ? edit->before : edit->after;
    if (!mp_edit_is_code(edit) || (round->direction == WRITE && !edit->is_pending))
        return false;
    for (size_t i = 0; i < edit->length; i++) {
        const struct page *page = page_at(round, edit->address + i);
        if (!page->is_readable || page->bytes[(edit->address + i) % PAGE] != expected[i])
            return false;
    }
    return true;
}

static void make(struct round *round, const struct mp_edit *edit)
{
    for (size_t i = 0; i < edit->length; i++) {
        struct page *page = page_at(round, edit->address + i);
        page->bytes[(edit->address + i) % PAGE] =
            round->direction == WRITE ? edit->after[i] : edit->before[i];
        page->is_changed = true;
    }
}

static bool lie_in_one_page(const struct mp_edit *first, const struct mp_edit *end)
{
    for (const struct mp_edit *edit = first; edit < end; edit++)
        if (edit->address / PAGE != first->address / PAGE ||
            (edit->address + edit->length - 1) / PAGE != first->address / PAGE)
            return false;
    return true;
}

/* We may be killed between two pages, so no jump may lead to an island that is not there. */
static void make_all(struct round *round, const struct mp_edit *first, const struct mp_edit *end)
{
    bool is_write = round->direction == WRITE, goes_with_page = lie_in_one_page(first, end);
    for (ptrdiff_t i = 0; i < end - first; i++) {
        const struct mp_edit *edit = is_write ? first + i : end - 1 - i;
        if (!is_due(round, edit))
            continue;
        make(round, edit);
        if (!goes_with_page)
            mp_poke(&round->visit->target, edit->address, is_write ? edit->after : edit->before,
                    edit->length);
    }
}

/* A thread there would go on in the middle of an instruction, or in padding. */
static bool strands(const struct mp_places *places, const struct mp_edit *edit)
{
    uint64_t first = edit->address + (edit->kind != MP_EDIT_ISLAND);
    for (size_t i = 0; i < places->count; i++)
        if (places->pcs[i] >= first && places->pcs[i] < edit->address + edit->length)
            return true;
    return false;
}

static bool strands_a_thread(struct round *round, const struct mp_edit *edit)
{
    for (size_t i = 0; i < round->threads.count; i++) {
        if (!round->are_exact[i] && strands(&round->places[i], edit)) {
            round->places[i] = mp_places_of(&round->visit->target, &round->threads.items[i], true);
            round->are_exact[i] = true;
        }
        if (strands(&round->places[i], edit))
            return true;
    }
    return false;
}

/* Returns false if it has to wait for a thread. */
static bool change_function(struct round *round, const struct mp_edit *first,
                            const struct mp_edit *end)
{
    for (const struct mp_edit *edit = first; edit < end; edit++)
        if (round->direction == WRITE && !is_due(round, edit))
            return true;
    for (const struct mp_edit *edit = first; edit < end; edit++)
        if (is_due(round, edit) && strands_a_thread(round, edit))
            return false;
    make_all(round, first, end);
    return true;
}

static bool change_functions(struct round *round)
{
    struct mp_target *target = &round->visit->target;
    round->places = mp_allocate(round->threads.count, sizeof *round->places);
    round->are_exact = mp_allocate(round->threads.count, sizeof *round->are_exact);
    for (size_t i = 0; i < round->threads.count; i++)
        if (round->threads.items[i].state == MP_TRACEE_STOPPED)
            round->places[i] = mp_places_of(target, &round->threads.items[i], false);
    bool done = true;
    const struct mp_edit *last = round->edits.items + round->edits.count;
    for (const struct mp_edit *first = round->edits.items, *end; first < last; first = end) {
        for (end = first + 1; end < last && mp_edit_is_code(end) && !end->starts_function;)
            end++;
        done &= change_function(round, first, end);
    }
    for (const struct page *page = round->pages; page; page = page->hh.next)
        if (page->is_changed && !mp_poke(target, page->address, page->bytes, PAGE))
            return mp_fail(target, "the system does not let its code be changed");
    return done;
}

static void forget(struct round *round)
{
    MP_FREE_TABLE(round->pages);
    free(round->edits.items);
    free(round->places);
    free(round->are_exact);
    *round = (struct round){
        .visit = round->visit, .direction = round->direction, .threads = round->threads};
}

enum outcome { DONE, JOURNAL_BUSY, THREAD_IN_THE_WAY };

static enum outcome try_once(struct mp_visit *visit, enum direction direction)
{
    struct round round = {.visit = visit, .direction = direction};
    bool is_readable = mp_read_journal(visit, &round.edits), any = false;
    MP_EACH (edit, round.edits)
        any = any || is_due(&round, edit);
    forget(&round);
    if (!any)
        return is_readable ? DONE : JOURNAL_BUSY;
    mp_target_refresh(&visit->target);
    if (!mp_stop_all(&visit->target, 0, &round.threads))
        return THREAD_IN_THE_WAY;
    enum outcome outcome = JOURNAL_BUSY;
    if (mp_read_journal(visit, &round.edits))
        outcome = change_functions(&round) ? DONE : THREAD_IN_THE_WAY;
    mp_let_all_go(&visit->target, &round.threads);
    forget(&round);
    return outcome;
}

static bool change(struct mp_visit *visit, enum direction direction, unsigned most_standstills)
{
    double deadline_ns = mp_now_ns() + patience_ns;
    for (unsigned tries = 0; tries < most_standstills && mp_now_ns() < deadline_ns;) {
        enum outcome outcome = try_once(visit, direction);
        if (outcome == DONE || visit->target.failure || !mp_is_same_image(&visit->target))
            return outcome == DONE;
        tries += outcome == THREAD_IN_THE_WAY;
        usleep(PAUSE_US * (tries + 1));
    }
    return false;
}

void mp_write_pending_code(struct mp_visit *visit)
{
    change(visit, WRITE, MOST_STANDSTILLS_TO_WRITE);
}

bool mp_restore_remote_code(struct mp_visit *visit)
{
    return change(visit, RESTORE, UINT32_MAX) ||
           mp_fail(&visit->target, "a thread could not be stopped, or stayed in a patch");
}
