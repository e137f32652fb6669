/* The `stack` records of a section. Each leaves out the outer frames that the one before it has. */
#include "profile/section.h"

uint32_t mp_stack_id(const struct mp_writer *writer, mp_ref stack)
{
    return mp_id_up_to(writer, stack, writer->last_stack);
}

static bool are_equal(const struct mp_address *a, const struct mp_address *b)
{
    return a->address == b->address && a->module == b->module;
}

void mp_write_stacks(struct mp_writer *writer)
{
    struct mp_view *view = &writer->view;
    const struct mp_address *earlier_end = NULL;
    size_t earlier_depth = 0;
    MP_EACH_LINKED (view, struct mp_site, stack, view->state->stacks) {
        size_t depth = MP_MIN(stack->depth, (uint32_t)MP_FULL_DEPTH), shared = 0;
        if (!mp_view_at(view, mp_view_ref(view, stack),
                        sizeof *stack + depth * sizeof *stack->frames))
            continue;
        const struct mp_address *end = stack->frames + depth;
        while (shared < MP_MIN(depth, earlier_depth) &&
               are_equal(end - shared - 1, earlier_end - shared - 1))
            shared++;
        writer->last_stack = MP_MAX(writer->last_stack, stack->id);
        mp_put_line(writer, "stack");
        mp_put(writer, " id=%u", stack->id);
        mp_put_number(writer, "shares", shared);
        mp_put_number(writer, "cut", stack->is_cut);
        for (size_t i = 0; i < depth - shared; i++)
            mp_write_address(writer, &stack->frames[i]);
        earlier_end = end;
        earlier_depth = depth;
    }
}
