#include "attach/steps.h"

#include "base/compiler.h"
#include "cli/clock.h"
#include "remote/lenders.h"
#include "remote/objects.h"

#include <unistd.h>

/* The counts come from the process, and may be anything. */
enum { MOST_EDITS = 1 << 22, MOST_AREAS = 1 << 16, MOST_PAUSE_US = 500 };

static const double patience_ns = 10e9;

uint64_t mp_find_mailbox(struct mp_target *target, struct mp_mailbox *copy)
{
    if (!mp_range_of_measure(target).end)
        return mp_fail(target, "it cannot load measure.so; if its glibc is older than this "
                               "machine's, use the portable build");
    if (!mp_is_copy_of(target, mp_range_of_measure(target).start, target->measure))
        return mp_fail(target, "it has another build of measure.so, which cannot be unloaded; use "
                               "the monitorprof of that build");
    uint64_t address = mp_find_symbol(target, MP_OBJECT_MEASURE, MP_MAILBOX_SYMBOL).address;
    if (!mp_peek(target, address, copy, sizeof *copy) ||
        !mp_range_holds(mp_range_of_measure(target), (uintptr_t)copy->serve))
        return mp_fail(target, "its measure.so is still being loaded, or cannot be read");
    target->finish_transfer = (uintptr_t)copy->finish_transfer;
    target->transfer_code =
        (struct mp_range){(uintptr_t)copy->transfer_start, (uintptr_t)copy->transfer_end};
    target->trusted_filters = MP_MAX(target->trusted_filters, copy->trusted_filters);
    return address;
}

static void *fetch(const struct mp_target *target, const void *remote, size_t count, size_t size)
{
    void *copy = mp_allocate(count, size);
    if (mp_peek(target, (uintptr_t)remote, copy, count * size))
        return copy;
    free(copy);
    return NULL;
}

bool mp_read_journal(struct mp_visit *visit, mp_edits *edits)
{
    struct mp_target *target = &visit->target;
    struct mp_journal journal;
    target->own_code.count = 0;
    *MP_PUSH(target->own_code) = mp_range_of_measure(target);
    if (!mp_peek(target, (uintptr_t)visit->mailbox.journal, &journal, sizeof journal) ||
        journal.edit_count > MOST_EDITS || journal.area_count > MOST_AREAS)
        return false;
    struct mp_thunk_area *areas = fetch(target, journal.areas, journal.area_count, sizeof *areas);
    for (size_t i = 0; areas && i < journal.area_count; i++)
        if (areas[i].size)
            *MP_PUSH(target->own_code) =
                (struct mp_range){areas[i].start, areas[i].start + areas[i].size};
    free(areas);
    if (journal.changes_under_way || !edits)
        return !journal.changes_under_way;
    *edits = (mp_edits){fetch(target, journal.edits, journal.edit_count, sizeof *edits->items),
                        journal.edit_count, journal.edit_count};
    MP_EACH (edit, *edits)
        edit->length = MP_MIN(edit->length, MP_LONGEST_EDIT);
    return edits->items;
}

/* The answer is MP_ANSWER_AGAIN while a thread that a killed visitor left is still at work. */
static bool deliver(struct mp_visit *visit, struct mp_loan *loan, const char *text, size_t size)
{
    struct mp_target *target = &visit->target;
    struct mp_letter *letter = &visit->mailbox.letter;
    uint64_t place = visit->address + offsetof(struct mp_mailbox, letter);
    uint32_t is_serving = 0;
    letter->answer = MP_ANSWER_AGAIN;
    letter->signal = loan->harmless_signal;
    letter->text_size = size;
    if (mp_peek(target, visit->address + offsetof(struct mp_mailbox, is_serving), &is_serving,
                sizeof is_serving) &&
        is_serving)
        return true;
    if (!mp_poke(target, place, letter, sizeof *letter) ||
        (text && !mp_poke(target, (uintptr_t)visit->mailbox.text, text, size)))
        return mp_fail(target, "it has ended, or executed another program");
    return mp_call_remote(loan, (uintptr_t)visit->mailbox.serve, (const uint64_t[3]){0},
                          letter->signal) &&
           (mp_peek(target, place, letter, sizeof *letter) || mp_fail(target, "it has ended"));
}

bool mp_take_step(struct mp_visit *visit, enum mp_step step, const char *text, size_t size)
{
    static struct mp_loan loan;
    struct mp_target *target = &visit->target;
    struct mp_letter *letter = &visit->mailbox.letter;
    if (size > MP_MAILBOX_TEXT_SIZE)
        return mp_fail(target, "the settings are longer than the limit of %d KiB",
                       MP_MAILBOX_TEXT_SIZE / 1024);
    letter->step = step;
    for (double deadline_ns = mp_now_ns() + patience_ns; mp_now_ns() < deadline_ns;
         usleep(random() % MOST_PAUSE_US)) {
        mp_read_journal(visit, NULL);
        if (!mp_borrow(target, MP_NEED_STACK, deadline_ns, &loan))
            return false;
        bool delivered = deliver(visit, &loan, text, size);
        mp_give_back(&loan);
        letter->failure[sizeof letter->failure - 1] = '\0';
        if (!delivered || letter->answer != MP_ANSWER_AGAIN)
            return delivered &&
                   (letter->answer != MP_ANSWER_FAILED || mp_fail(target, "%s", letter->failure));
    }
    return mp_fail(target, "it has kept its dynamic loader busy for ten seconds");
}
