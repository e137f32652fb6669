/* The notes on limits that were passed. They take no room in the state, which may have none. */
#include "profile/section.h"

#include "base/text.h"

/* `view` is the command that shows it besides the report, or NULL. */
__attribute__((format(printf, 4, 5))) static void
note(struct mp_writer *writer, enum mp_limit limit, const char *view, const char *format, ...)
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

static void write_limits_of_calls(struct mp_writer *writer)
{
    note(writer, MP_LIMIT_SITE_ROWS, NULL,
         "there were too many call sites to keep apart (%d a thread, by size class); the rest "
         "share an overflow row, and totals are still exact",
         MP_MOST_SITE_ROWS);
    note(writer, MP_LIMIT_SITES, "locks",
         "there were too many call sites to keep apart (%d a process); later callers, holders and "
         "waiters are not named, and totals are still exact",
         MP_MOST_SITES);
    note(writer, MP_LIMIT_MODULES, NULL,
         "calls came from more than %d objects; addresses in later ones have no names",
         MP_MOST_MODULES);
    note(writer, MP_LIMIT_NESTED, NULL, "calls nested more than %d deep were counted but not timed",
         MP_MOST_NESTED);
    note(writer, MP_LIMIT_SIGNAL_STACK, NULL,
         "calls on a signal stack with under 4 KiB left have their caller alone as their site, "
         "whatever MONITORPROF_DEPTH says");
    note(writer, MP_LIMIT_INTERVALS, NULL,
         "the view over time is full (%d intervals over all functions) and lacks later calls; all "
         "other numbers have them",
         MP_MOST_INTERVALS);
    note(writer, MP_LIMIT_TIGHT_STATE, "slow",
         "the live state is short of room, so later call sites and locks share overflow rows and "
         "no more slow calls are added; totals are still exact");
}

static void write_limits_of_locks(struct mp_writer *writer)
{
    note(writer, MP_LIMIT_LOCK_ROWS, NULL,
         "there were too many locks to keep apart (%d a thread, by call site); the rest share an "
         "overflow row, except for contended ones, which have room of their own",
         MP_MOST_LOCK_ROWS);
    note(writer, MP_LIMIT_LOCKS, NULL,
         "there were too many locks to keep apart (%d a process); the rest share an overflow row, "
         "except for contended ones, which have room of their own",
         MP_MOST_LOCKS);
    note(writer, MP_LIMIT_INITIALISED, "locks",
         "locks initialised after the first %d are named by where they were first used",
         MP_MOST_INITIALISED);
    note(writer, MP_LIMIT_HOLDERS, "locks",
         "more than %d sites held one lock while others waited; the waiting that the later ones "
         "caused is charged to an unknown holder",
         MP_BLAME_SLOTS);
    note(writer, MP_LIMIT_HELD, "locks",
         "a thread held more locks at once than could be followed (%d at most, with those that "
         "other threads released for it); some holds are missing from the hold times",
         MP_MOST_HELD);
}

static void write_limits_of_slow_calls(struct mp_writer *writer)
{
    uint32_t capacity = mp_slow_capacity(writer->view.state);
    note(writer, MP_LIMIT_SLOW_PER_FUNCTION, "slow",
         "a function had more than %u calls slower than MONITORPROF_SLOW; only its slowest %u are "
         "kept",
         capacity, capacity);
    note(writer, MP_LIMIT_SLOW_CALLS, "slow",
         "there is room for %d slow calls in a process, and it is used up: some are missing",
         MP_MOST_SLOW_CALLS);
    note(writer, MP_LIMIT_SWITCH_LOGS, "slow",
         "only %d threads at a time have their context switches logged; in the others, more slow "
         "calls have no known cause",
         MP_MOST_SWITCH_LOGS);
}

void mp_write_limits(struct mp_writer *writer)
{
    write_limits_of_calls(writer);
    write_limits_of_locks(writer);
    write_limits_of_slow_calls(writer);
}
