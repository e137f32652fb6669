/* The notes on limits that were passed. They take no room in the state, which may have none. */
#include "profile/section.h"

#include "base/text.h"

void mp_write_limit(struct mp_writer *writer, enum mp_limit limit, const char *view,
                    const char *format, ...)
{
    if (!(mp_load(&writer->view.state->limits_passed) >> limit & 1))
        return;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    mp_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    mp_put_line(writer, "note");
    mp_put(writer, " kind=limit");
    if (view)
        mp_put(writer, " view=%s", view);
    mp_put_text(writer, "text", text);
}

void mp_write_limits_of_calls(struct mp_writer *writer)
{
    mp_write_limit(
        writer, MP_LIMIT_SITE_ROWS, NULL,
        "there were too many call sites to keep apart (%d a thread, by size class); the rest "
        "share an overflow row, and totals are still exact",
        MP_MOST_SITE_ROWS);
    mp_write_limit(
        writer, MP_LIMIT_SITES, "locks",
        "there were too many call sites to keep apart (%d a process); later callers, holders and "
        "waiters are not named, and totals are still exact",
        MP_MOST_SITES);
    mp_write_limit(writer, MP_LIMIT_STACKS, "heap",
                   "there were too many full stacks to keep; later ones are cut to their innermost "
                   "frames or left unnamed, and totals are still right");
    mp_write_limit(writer, MP_LIMIT_MODULES, NULL,
                   "calls came from more than %d objects; addresses in later ones have no names",
                   MP_MOST_MODULES);
    mp_write_limit(writer, MP_LIMIT_NESTED, NULL,
                   "calls nested more than %d deep were counted but not timed", MP_MOST_NESTED);
    mp_write_limit(
        writer, MP_LIMIT_SIGNAL_STACK, NULL,
        "calls on a signal stack with under 4 KiB left have their caller alone as their site, "
        "whatever MONITORPROF_DEPTH says");
    mp_write_limit(
        writer, MP_LIMIT_INTERVALS, NULL,
        "the view over time is full (%d intervals over all functions) and lacks later calls; all "
        "other numbers have them",
        MP_MOST_INTERVALS);
    mp_write_limit(
        writer, MP_LIMIT_TIGHT_STATE, "slow",
        "the live state is short of room, so later call sites and locks share overflow rows and "
        "no more slow calls are added; totals are still exact");
}
