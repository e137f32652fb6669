/* The `origin` records of a section. */
#include "profile/parts.h"
#include "profile/section.h"

void mp_write_tallies(struct mp_writer *writer, const mp_ref *list)
{
    MP_EACH_LINKED (&writer->view, struct mp_stack_tally, tally, *list) {
        if (!tally->calls && !tally->ticks)
            continue;
        mp_put_line(writer, "origin");
        mp_put_number(writer, "stack", mp_stack_id(writer, tally->stack));
        mp_put_number(writer, "samples", tally->samples);
        mp_put_number(writer, "calls", tally->calls);
        mp_put_number(writer, "ticks", tally->ticks);
    }
}

void mp_clear_tallies(struct mp_view *view, const mp_ref *list)
{
    MP_EACH_LINKED (view, struct mp_stack_tally, tally, *list)
        tally->samples = tally->calls = tally->ticks = 0;
}

static void write_limits(struct mp_writer *writer)
{
    mp_write_limit(writer, MP_LIMIT_TALLIES, NULL,
                   "there were too many sampled stacks to keep (%d a process); calls with later "
                   "ones are of unknown origin, and totals are still exact",
                   MP_MOST_TALLIES);
}

static void write_cell(struct mp_writer *writer, const struct mp_cell *cell, bool has_times)
{
    (void)has_times;
    mp_write_tallies(writer, &cell->origins.tallies);
}

const struct mp_part mp_origins_part = {.write_limits = write_limits, .write_cell = write_cell};
