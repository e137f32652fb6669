#include "profile/view.h"

#include <criterion/criterion.h>

static struct {
    struct mp_state state;
    struct mp_thread threads[2];
} memory;

static size_t threads_listed(struct mp_view view)
{
    size_t count = 0;
    MP_EACH_LINKED (&view, struct mp_thread, thread, view.state->threads)
        count++;
    return count;
}

Test(view, gives_a_record_only_where_its_type_may_be)
{
    struct mp_view view = mp_view_of(&memory, sizeof memory);
    mp_ref first = mp_view_ref(&view, memory.threads);
    for (mp_ref shift = 0; shift <= MP_LINE; shift++) {
        bool is_aligned = shift % MP_LINE == 0;
        memory.state.threads = first + shift;
        cr_expect_eq(MP_VIEW(&view, struct mp_thread, memory.state.threads) != NULL, is_aligned);
        cr_expect_eq(threads_listed(view), is_aligned);
        cr_expect_eq(MP_VIEW_AT(&view, struct mp_cell, first + shift) != NULL, shift % 8 == 0);
    }
}

Test(view, gives_no_record_that_ends_outside_the_state)
{
    struct mp_view view = mp_view_of(&memory, sizeof memory);
    mp_ref last = mp_view_ref(&view, &memory.threads[1]);
    cr_expect_eq(MP_VIEW_AT(&view, struct mp_thread, last), &memory.threads[1]);
    cr_expect_null(MP_VIEW_AT(&view, struct mp_thread, last + MP_LINE));
}
