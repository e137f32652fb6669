#include "diff/barriers.h"

static bool is_large(const struct mp_diff *diff, const struct mp_barrier_row *row)
{
    return fmax(row->wait.change.before, row->wait.change.after) >= mp_least_notable_ns(diff);
}

static const char *mark_of(const struct mp_barrier_series *series)
{
    return series && series->estimated && series->waits.count ? "~" : "";
}

static void add_row(struct mp_diff *diff, struct mp_barrier_series *before,
                    struct mp_barrier_series *after)
{
    mp_sample none = {0};
    *MP_PUSH(diff->barriers) = (struct mp_barrier_row){
        .name = (after ? after : before)->name,
        .last_before = mp_usual_last(before),
        .last_after = mp_usual_last(after),
        .reason = after && after->reason ? after->reason
                  : before               ? before->reason
                                         : NULL,
        .wait.change = mp_change_between(before ? &before->waits : &none,
                                         after ? &after->waits : &none, false),
        .marks = {mark_of(before), mark_of(after)}};
}

size_t mp_diff_add_barriers(struct mp_diff *diff)
{
    const struct mp_barrier_runs *before = &diff->before->barriers, *after = &diff->after->barriers;
    for (struct mp_barrier_series *each = before->series; each; each = each->hh.next)
        add_row(diff, each, mp_barrier_series_find(after, each->name));
    for (struct mp_barrier_series *each = after->series; each; each = each->hh.next)
        if (!mp_barrier_series_find(before, each->name))
            add_row(diff, NULL, each);
    size_t tested = 0;
    MP_EACH (row, diff->barriers)
        tested += is_large(diff, row);
    return tested;
}

static double moved_ns(const struct mp_barrier_row *row)
{
    return fabs(fmax(row->wait.change.after, 0) - fmax(row->wait.change.before, 0));
}

static int compare_rows(const void *left, const void *right)
{
    const struct mp_barrier_row *a = left, *b = right;
    int order = MP_COMPARE(b->wait.real, a->wait.real);
    order = order ? order : MP_COMPARE(b->is_notable, a->is_notable);
    order = order ? order : MP_COMPARE(moved_ns(b), moved_ns(a));
    return order ? order : strcmp(a->name, b->name);
}

void mp_diff_judge_barriers(struct mp_diff *diff, double threshold, double level)
{
    MP_EACH (row, diff->barriers) {
        const struct mp_change *change = &row->wait.change;
        bool moved =
            fabs(change->relative) > threshold && moved_ns(row) >= mp_least_notable_ns(diff);
        row->wait.real = moved && 2 * change->chance < level;
        row->is_notable =
            moved || (is_large(diff, row) &&
                      (isnan(change->relative) || strcmp(row->last_before, row->last_after) != 0));
    }
    MP_SORT(diff->barriers, compare_rows);
}

static const char *verdict_of(const struct mp_barrier_row *row)
{
    if (row->wait.real)
        return row->wait.change.relative > 0 ? "worse" : "better";
    return mp_verdict_without_change(&row->wait.change);
}

static void add_lines(struct mp_prose prose, struct mp_table *table, const struct mp_diff *diff,
                      size_t index)
{
    const struct mp_barrier_row *row = &diff->barriers.items[index];
    mp_add_figure_line(prose, table,
                       (struct mp_figure_line){.name = row->name,
                                               .title = "wait",
                                               .verdict = verdict_of(row),
                                               .figure = &row->wait,
                                               .marks = row->marks,
                                               .before = mp_show_ns(row->wait.change.before),
                                               .after = mp_show_ns(row->wait.change.after)});
    mp_table_row(table, MP_PLAIN);
    mp_table_cell(table, "%s", "");
    mp_table_cell(table, "came last");
    mp_table_cell(table, "%s", row->last_before ? row->last_before : "-");
    mp_table_cell(table, "%s", row->last_after ? row->last_after : "-");
}

void mp_diff_barriers_print(struct mp_prose prose, const struct mp_diff *diff, size_t most)
{
    struct mp_figures_table table = {
        .heading = "Barriers", .title = "waiting in", .add = add_lines};
    MP_EACH (row, diff->barriers)
        table.count += row->is_notable;
    size_t shown = mp_print_figures_table(prose, diff, table, most);
    for (size_t i = 0; i < shown; i++)
        if (diff->barriers.items[i].reason)
            mp_prose_sentence(prose, "In some runs, who came last is not known for %s: %s.",
                              diff->barriers.items[i].name, diff->barriers.items[i].reason);
}

void mp_diff_barriers_json(json_object *document, const struct mp_diff *diff)
{
    json_object *list = mp_json_array(document, "barriers");
    MP_EACH (row, diff->barriers) {
        json_object *object = mp_json_object(list, NULL);
        mp_json_string(object, "name", row->name);
        mp_json_string(object, "verdict", verdict_of(row));
        mp_json_bool(object, "notable", row->is_notable);
        mp_json_marked_figure(object, "wait_ns", &row->wait, row->marks);
        json_object *last = mp_json_object(object, "last");
        mp_json_string(last, "before", row->last_before);
        mp_json_string(last, "after", row->last_after);
        if (row->reason)
            mp_json_string(object, "reason", row->reason);
        mp_json_pack_last(list);
    }
}
