#include "diff/locks.h"

static bool is_known(const struct mp_lock_row *row, enum mp_lock_measure measure)
{
    return !isnan(fmax(row->figures[measure].change.before, row->figures[measure].change.after));
}

static const char *reason_of(const struct mp_lock_row *row)
{
    return row->series->reason ? row->series->reason : row->before ? row->before->reason : NULL;
}

static void add_lock(struct mp_prose prose, struct mp_table *table, const struct mp_diff *diff,
                     size_t index)
{
    static const char *const titles[MP_LOCK_MEASURES] = {"wait", "most gain", "busy", "slow"};
    static const enum mp_lock_measure order[] = {MP_LOCK_WAIT, MP_LOCK_SLOW, MP_LOCK_GAIN,
                                                 MP_LOCK_BUSY};
    const struct mp_lock_row *row = &diff->locks.items[index];
    for (size_t i = 0; i < MP_COUNT(order); i++) {
        enum mp_lock_measure measure = order[i];
        const struct mp_figure *figure = &row->figures[measure];
        if (measure == MP_LOCK_SLOW && !is_known(row, measure))
            continue;
        mp_add_figure_line(
            prose, table,
            (struct mp_figure_line){.name = i ? "" : row->series->name,
                                    .title = titles[measure],
                                    .verdict = i ? "" : mp_lock_verdict(row),
                                    .figure = figure,
                                    .marks = row->marks[measure],
                                    .before = mp_show_lock_measure(measure, figure->change.before),
                                    .after = mp_show_lock_measure(measure, figure->change.after)});
    }
}

void mp_diff_locks_print(struct mp_prose prose, const struct mp_diff *diff, size_t most)
{
    struct mp_figures_table table = {.heading = "Locks", .title = "lock", .add = add_lock};
    MP_EACH (row, diff->locks)
        table.count += row->is_notable;
    size_t shown = mp_print_figures_table(prose, diff, table, most);
    for (size_t i = 0; i < shown; i++) {
        const struct mp_lock_row *row = &diff->locks.items[i];
        if (reason_of(row))
            mp_prose_sentence(prose, "Some figures of %s are missing: %s.", row->series->name,
                              reason_of(row));
    }
}

static void add_instances(json_object *object, const char *key, const struct mp_lock_series *series)
{
    mp_json_number(object, key, series && series->instances ? (double)series->instances : NAN);
}

void mp_diff_locks_json(json_object *document, const struct mp_diff *diff)
{
    static const char *const fields[MP_LOCK_MEASURES] = {"wait_ns", "critical_ns", "busy",
                                                         "slow_ns"};
    json_object *list = mp_json_array(document, "locks");
    MP_EACH (row, diff->locks) {
        json_object *object = mp_json_object(list, NULL);
        mp_json_string(object, "name", row->series->name);
        mp_json_string(object, "kind", row->series->kind);
        mp_json_string(object, "verdict", mp_lock_verdict(row));
        mp_json_bool(object, "notable", row->is_notable);
        json_object *instances = mp_json_object(object, "instances");
        add_instances(instances, "before", row->before);
        add_instances(instances, "after", row->after);
        for (enum mp_lock_measure measure = 0; measure < MP_LOCK_MEASURES; measure++)
            mp_json_marked_figure(object, fields[measure], &row->figures[measure],
                                  row->marks[measure]);
        if (reason_of(row))
            mp_json_string(object, "reason", reason_of(row));
        mp_json_pack_last(list);
    }
}
