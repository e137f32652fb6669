#include "diff/barriers.h"
#include "diff/diff.h"
#include "diff/heap.h"
#include "diff/inversions.h"
#include "diff/locks.h"
#include "render/json_bins.h"

#include <math.h>

void mp_json_figure(json_object *parent, const char *key, const struct mp_figure *figure)
{
    const struct mp_change *change = &figure->change;
    json_object *object = mp_json_object(parent, key);
    mp_json_number(object, "before", change->before);
    mp_json_number(object, "after", change->after);
    mp_json_number(object, "change_percent", change->relative * 100);
    mp_json_number(object, "noise_percent", change->spread * 100);
    mp_json_number(object, "p_value", change->chance);
    if (isnan(change->chance))
        mp_json_string(object, "real", NULL);
    else
        mp_json_bool(object, "real", figure->real);
}

void mp_json_marked_figure(json_object *parent, const char *key, const struct mp_figure *figure,
                           struct mp_marks marks)
{
    mp_json_figure(parent, key, figure);
    json_object *object = json_object_object_get(parent, key);
    if (*marks.before)
        mp_json_string(object, "before_mark", marks.before);
    if (*marks.after)
        mp_json_string(object, "after_mark", marks.after);
}

static void add_comparison(json_object *object, const struct mp_diff_row *row)
{
    mp_json_string(object, "verdict", mp_diff_verdict(row));
    for (enum mp_measure measure = 0; measure < MP_MEASURE_COUNT; measure++)
        mp_json_marked_figure(object, mp_measure_field(measure), &row->figures[measure],
                              row->marks[measure]);
}

static void add_function(json_object *list, const struct mp_diff_row *row)
{
    static const struct mp_stats none;
    json_object *object = mp_json_object(list, NULL);
    mp_json_string(object, "name", row->series->name);
    mp_json_string(object, "readable", row->series->readable);
    add_comparison(object, row);
    json_object *histogram = mp_json_object(object, "histogram");
    mp_json_bins(histogram, "before", row->before ? &row->before->pooled : &none, MP_FINE_BINS);
    mp_json_bins(histogram, "after", row->after ? &row->after->pooled : &none, MP_FINE_BINS);
    json_object *parts = row->parts.count ? mp_json_array(object, "by") : NULL;
    MP_EACH (part, row->parts) {
        json_object *item = mp_json_object(parts, NULL);
        mp_json_string(item, "key", part->series->name);
        add_comparison(item, part);
        mp_json_pack_last(parts);
    }
    mp_json_pack_last(list);
}

static void add_side(json_object *document, const char *key, const struct mp_runs *runs)
{
    json_object *object = mp_json_object(document, key);
    mp_json_string(object, "path", runs->path);
    mp_json_count(object, "runs", runs->count);
    mp_json_number(object, "probe_ns", runs->probe_ns);
}

json_object *mp_diff_json(const struct mp_diff *diff, size_t most_lines)
{
    static const char *const outcomes[] = {"held", "broken", "undecided", "no value"};
    json_object *document = mp_json_object(NULL, NULL);
    mp_json_count(document, "schema", 1);
    add_side(document, "before", diff->before);
    add_side(document, "after", diff->after);
    mp_json_bool(document, "noise_known", mp_diff_knows_noise(diff));
    char *summary = mp_diff_summary(diff);
    mp_json_string(document, "summary", summary);
    free(summary);
    json_object *list = mp_json_array(document, "notes");
    MP_EACH (note, diff->notes)
        mp_json_string(list, NULL, *note);
    list = mp_json_array(document, "rules");
    MP_EACH (check, diff->checks) {
        json_object *object = mp_json_object(list, NULL);
        mp_json_string(object, "rule", check->rule);
        mp_json_string(object, "function", check->series ? check->series->name : NULL);
        if (check->lock)
            mp_json_string(object, "lock", check->lock);
        mp_json_string(object, "outcome", outcomes[check->outcome]);
        mp_json_string(object, "text", check->text);
    }
    mp_diff_locks_json(document, diff);
    mp_diff_barriers_json(document, diff);
    mp_diff_heap_json(document, diff, most_lines);
    mp_diff_inversions_json(document, diff);
    list = mp_json_array(document, "functions");
    MP_EACH (row, diff->rows)
        add_function(list, row);
    return document;
}
