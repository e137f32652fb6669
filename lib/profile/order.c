/* The `order`, `inversion` and `edge` records of a section. */
#include "profile/parts.h"
#include "profile/section.h"

static void write_limits(struct mp_writer *writer)
{
    mp_write_limit(writer, MP_LIMIT_NESTINGS, "locks",
                   "living locks were nested in more ways than could be kept (%d at most); the "
                   "lock order lacks the later ones",
                   MP_MOST_NESTINGS);
    mp_write_limit(writer, MP_LIMIT_OUTER, "locks",
                   "a thread took a lock while it held more than %d; the lock order has only the "
                   "first and the last %d of those",
                   MP_MOST_OUTER, MP_MOST_OUTER / 2);
    mp_write_limit(writer, MP_LIMIT_ORDER_QUEUE, "locks",
                   "threads nested new locks faster than their order could be checked; some were "
                   "left out of it");
    mp_write_limit(writer, MP_LIMIT_CYCLE_SEARCH, "locks",
                   "a search of the lock order was cut short, for too many paths or a cycle of "
                   "over %d locks; inversions may be missing",
                   MP_LONGEST_CYCLE);
    mp_write_limit(writer, MP_LIMIT_INVERSIONS, "locks",
                   "there was no room for more inversions of the lock order (%d at most)",
                   MP_MOST_INVERSIONS);
}

static void write_edge(struct mp_writer *writer, const struct mp_edge *edge)
{
    static const char *const kinds[] = {"mutex", "rwlock", "spinlock", "user"};
    mp_put_line(writer, "edge");
    mp_put(writer, " address=0x%lx kind=%s", edge->address & ~MP_USER_LOCK,
           kinds[MP_MIN(edge->kind, MP_KIND_USER)]);
    mp_put_number(writer, "module", mp_id_up_to(writer, edge->module, writer->last_module));
    mp_put_number(writer, "site", mp_site_id(writer, edge->origin));
    mp_put_number(writer, "initialised", edge->initialised);
    mp_put_number(writer, "tid", edge->witness.tid);
    mp_put_number(writer, "held_at", mp_site_id(writer, edge->held_at));
    mp_put_number(writer, "held_shared", edge->held_shared);
    mp_put_number(writer, "taken_at", mp_site_id(writer, edge->taken_at));
    mp_put_number(writer, "taken_shared", edge->taken_shared);
}

static void write_inversion(struct mp_writer *writer, const struct mp_inversion *inversion)
{
    const struct mp_view *view = &writer->view;
    uint32_t length = mp_load(&inversion->length), doubt = mp_load(&inversion->doubt);
    if (length < 2 || length > MP_LONGEST_CYCLE ||
        !mp_view_at(view, mp_view_ref(view, inversion),
                    sizeof *inversion + length * sizeof *inversion->edges))
        return;
    for (uint32_t i = 0; i < length && !doubt; i++) {
        const struct mp_witness *witness = &inversion->edges[i].witness;
        const struct mp_thread *thread = MP_VIEW(view, struct mp_thread, witness->thread);
        if (!thread || mp_load(&thread->order.unseen_holds) != witness->unseen_holds)
            doubt = MP_DOUBT_UNSEEN_HOLD;
    }
    mp_put_line(writer, "inversion");
    if (doubt)
        mp_put(writer, " doubt=%s", mp_doubt_name(doubt));
    for (uint32_t i = 0; i < length; i++)
        write_edge(writer, &inversion->edges[i]);
}

static void write_order(struct mp_writer *writer)
{
    struct mp_view *view = &writer->view;
    if (!view->state->order.is_checked)
        return;
    const uint32_t limits = 1U << MP_LIMIT_NESTINGS | 1U << MP_LIMIT_OUTER |
                            1U << MP_LIMIT_ORDER_QUEUE | 1U << MP_LIMIT_CYCLE_SEARCH |
                            1U << MP_LIMIT_INVERSIONS;
    mp_put_line(writer, "order");
    mp_put_number(writer, "partial", (mp_load(&view->state->limits_passed) & limits) != 0);
    uint32_t left = MP_MOST_INVERSIONS;
    MP_EACH_LINKED (view, struct mp_inversion, inversion, view->state->order.inversions) {
        write_inversion(writer, inversion);
        if (!--left)
            break;
    }
}

const struct mp_part mp_order_part = {
    .write_limits = write_limits,
    .write_definitions = write_order,
};
