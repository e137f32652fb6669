#include "top/lock_views.h"

#include "blame/json_parts.h"
#include "common/text.h"
#include "common/units.h"
#include "model/barriers.h"
#include "render/table.h"

#include <inttypes.h>

enum { MOST_IN_TEXT = 5, MOST_IN_JSON = 50, COLUMNS_FOR_NUMBERS = 26, NARROWEST_NAME = 20 };
enum { MOST_BARRIERS = 3, COLUMNS_FOR_WAIT = 15 };

struct line {
    const struct mp_tracked_lock *lock;
    const struct mp_stack *name_ending, *holder;
    double delay_ns, window_ns, busy;
    bool busy_estimated;
};
typedef MP_VECTOR(struct line) lines;

static void add_recent(lines *list, const struct mp_recent_locks *recent)
{
    double window_ns = mp_recent_locks_window_ns(recent);
    for (const struct mp_recent_lock *each = recent->locks; each; each = each->hh.next)
        if (each->delay_ns > 0 && window_ns > 0)
            *MP_PUSH(*list) = (struct line){.lock = each->lock,
                                            .name_ending = each->lock->name_ending,
                                            .holder = mp_recent_holder(each),
                                            .delay_ns = each->delay_ns,
                                            .window_ns = window_ns,
                                            .busy = mp_recent_busy(recent, each),
                                            .busy_estimated = each->holds_sampled};
}

static void add_whole_run(lines *list, const struct mp_locks *locks)
{
    MP_EACH (each, locks->locks) {
        const struct mp_tracked_lock *lock = *each;
        const struct mp_lock_site *worst = lock->holders.count ? lock->holders.items[0] : NULL;
        double delay_ns = mp_lock_delay_ns(lock, &lock->all);
        if (delay_ns > 0 && lock->recorded_ns > 0)
            *MP_PUSH(*list) =
                (struct line){.lock = lock,
                              .holder = worst && worst->caused_wait_ns > 0 ? worst->stack : NULL,
                              .delay_ns = delay_ns,
                              .window_ns = lock->recorded_ns,
                              .busy = mp_lock_busy(lock),
                              .busy_estimated = lock->all.hold_estimated};
    }
}

static double delay_per_s(const struct line *line)
{
    return line->delay_ns * 1e9 / line->window_ns;
}

static int longest_first(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    int order = MP_COMPARE(b->delay_ns, a->delay_ns);
    return order ? order : strcmp(a->lock->identity, b->lock->identity);
}

static lines lines_of(const struct mp_watch *watch)
{
    lines list = {0};
    if (watch->running)
        add_recent(&list, &watch->recent_locks);
    else
        add_whole_run(&list, watch->findings->locks);
    MP_SORT(list, longest_first);
    return list;
}

static char *name_of(const struct line *line)
{
    return mp_sprintf("%s%s", line->lock->name, line->name_ending ? line->name_ending->key : "");
}

/* An entry of the interval has no rows to tell of readers. */
static bool is_busy_at_most(const struct line *line)
{
    return mp_lock_holds_overlap(line->lock) || !strcmp(line->lock->kind, "rwlock");
}

static void add_fitted(struct mp_table *table, const char *text, size_t width, const char *ending)
{
    char *safe = mp_terminal_safe(text);
    mp_table_cell(table, "%.*s%s", (int)mp_text_fit(safe, width - strlen(ending)), safe, ending);
    free(safe);
}

static void add_line(struct mp_table *table, const struct line *line, bool with_pid, size_t width)
{
    char *name = name_of(line), pid[32] = "";
    if (with_pid && line->lock->pid)
        (void)snprintf(pid, sizeof pid, " [pid %" PRIu32 "]", (uint32_t)line->lock->pid);
    mp_table_row(table, MP_PLAIN);
    add_fitted(table, name, width, pid);
    free(name);
    mp_table_cell(table, "%s%s", line->lock->releases_unseen ? "slow " : "",
                  mp_show_ns(delay_per_s(line)).text);
    mp_table_cell(table, "%s%s",
                  mp_busy_mark(line->busy, line->busy_estimated, is_busy_at_most(line)),
                  mp_show_percent(line->busy).text);
    add_fitted(table, line->holder ? line->holder->key : "-", width, "");
}

void mp_watched_locks_text(FILE *out, const struct mp_watch *watch, size_t columns)
{
    lines list = lines_of(watch);
    if (!list.count)
        return;
    size_t width = MP_MAX(columns, COLUMNS_FOR_NUMBERS + 2 * NARROWEST_NAME) - COLUMNS_FOR_NUMBERS;
    struct mp_table *table = mp_table_new();
    mp_table_column(table, "lock", MP_LEFT | MP_SHRINKS);
    mp_table_column(table, "wait/s", MP_RIGHT);
    mp_table_column(table, "busy", MP_RIGHT);
    mp_table_column(table, "holder most to blame", MP_LEFT | MP_SHRINKS);
    for (size_t i = 0; i < MP_MIN(list.count, MOST_IN_TEXT); i++)
        add_line(table, &list.items[i], watch->profile->processes.count > 1,
                 columns ? width / 2 : SIZE_MAX);
    if (list.count > MOST_IN_TEXT)
        mp_table_line(table, MP_DIM, "... and %s more",
                      mp_show_count(list.count - MOST_IN_TEXT).text);
    fputc('\n', out);
    mp_table_print(table, out);
    free(list.items);
}

static void add_barrier(struct mp_table *table, const struct mp_barrier *barrier, size_t width)
{
    char *where = mp_barrier_label(barrier), *who = mp_stragglers_label(barrier);
    mp_table_row(table, MP_PLAIN);
    add_fitted(table, where, width - width / 5 * 2, "");
    add_fitted(table, who, width / 5 * 2, "");
    mp_table_cell(table, "%s%s", barrier->estimated ? "~" : "",
                  mp_show_ns(barrier->caused_wait_ns).text);
    free(where);
    free(who);
}

void mp_watched_barriers_text(FILE *out, const struct mp_watch *watch, size_t columns)
{
    const struct mp_barriers *barriers = watch->findings->barriers;
    size_t count = 0;
    while (count < barriers->list.count && barriers->list.items[count].stragglers)
        count++;
    if (!count)
        return;
    size_t width = MP_MAX(columns, COLUMNS_FOR_WAIT + 2 * NARROWEST_NAME) - COLUMNS_FOR_WAIT;
    struct mp_table *table = mp_table_new();
    mp_table_column(table, "barrier, since the start", MP_LEFT | MP_SHRINKS);
    mp_table_column(table, "came last", MP_LEFT | MP_SHRINKS);
    mp_table_column(table, "wait caused", MP_RIGHT);
    for (size_t i = 0; i < MP_MIN(count, MOST_BARRIERS); i++)
        add_barrier(table, &barriers->list.items[i], columns ? width : SIZE_MAX);
    if (count > MOST_BARRIERS)
        mp_table_line(table, MP_DIM, "... and %s more", mp_show_count(count - MOST_BARRIERS).text);
    fputc('\n', out);
    mp_table_print(table, out);
}

static const char *why_figures_lack(const struct line *line)
{
    const char *reason = mp_why_figures_lack(line->lock);
    return reason || !isnan(line->busy) ? reason : "its holds were not timed";
}

static void add_lock(json_object *list, const struct line *line)
{
    const struct mp_tracked_lock *lock = line->lock;
    json_object *object = mp_json_object(list, NULL);
    char *name = name_of(line);
    mp_json_string(object, "name", name);
    free(name);
    mp_json_string(object, "kind", lock->kind);
    mp_json_number(object, "pid", lock->pid ? (double)lock->pid : NAN);
    mp_json_number(object, "window_ns", line->window_ns);
    mp_json_number(object, "wait_ns", lock->releases_unseen ? NAN : line->delay_ns);
    mp_json_number(object, "wait_ns_per_s", lock->releases_unseen ? NAN : delay_per_s(line));
    if (lock->releases_unseen) {
        mp_json_number(object, "slow_ns", line->delay_ns);
        mp_json_number(object, "slow_ns_per_s", delay_per_s(line));
    }
    mp_json_number(object, "busy", line->busy);
    mp_json_bool(object, "busy_at_most", is_busy_at_most(line));
    mp_json_bool(object, "busy_estimated", line->busy_estimated);
    if (line->holder)
        mp_json_site(mp_json_object(object, "holder"), line->holder);
    else
        mp_json_string(object, "holder", NULL);
    if (why_figures_lack(line))
        mp_json_string(object, "reason", why_figures_lack(line));
}

void mp_watched_locks_json(json_object *document, const struct mp_watch *watch)
{
    lines list = lines_of(watch);
    json_object *object = mp_json_object(document, "recent_locks");
    mp_json_bool(object, "whole_run", !watch->running);
    mp_json_count(object, "count", list.count);
    json_object *locks = mp_json_array(object, "locks");
    for (size_t i = 0; i < MP_MIN(list.count, MOST_IN_JSON); i++)
        add_lock(locks, &list.items[i]);
    free(list.items);
}
