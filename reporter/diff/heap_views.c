#include "diff/heap.h"

static struct mp_shown show(enum mp_heap_measure measure, double value)
{
    return mp_heap_figure_is_bytes(measure) ? mp_show_bytes(value)
                                            : mp_show_measure(MP_CALLS, value);
}

struct mp_shown mp_show_heap_figure(enum mp_heap_measure measure, double value, double error)
{
    struct mp_shown shown = show(measure, value);
    size_t length = strlen(shown.text);
    if (error > 0)
        snprintf(
            shown.text + length, sizeof shown.text - length, " ±%.12s",
            (mp_heap_figure_is_bytes(measure) ? mp_show_bytes : mp_show_amount)(ceil(error)).text);
    return shown;
}

static bool is_notable(const struct mp_heap_row *row)
{
    return row->moved_share > 0;
}

static size_t notable_lines(const struct mp_diff *diff)
{
    size_t count = 0;
    MP_EACH (row, diff->heap_lines)
        count += is_notable(row);
    return count;
}

/* The whole heap comes first, with every figure. A line has only those that moved. */
static void add_row(struct mp_prose prose, struct mp_table *table, const struct mp_diff *diff,
                    size_t index)
{
    static const char *const titles[] = {"peak", "still allocated", "allocated", "allocations",
                                         "temporary"};
    const struct mp_heap_row *row = index ? &diff->heap_lines.items[index - 1] : &diff->heap;
    const char *name = index ? row->name : "all", *verdict = mp_heap_row_verdict(row);
    for (int measure = 0; measure < MP_HEAP_FIGURES; measure++) {
        if (index && !row->has_moved[measure])
            continue;
        const struct mp_figure *figure = &row->figures[measure];
        mp_add_figure_line(
            prose, table,
            (struct mp_figure_line){.name = name,
                                    .title = titles[measure],
                                    .verdict = verdict,
                                    .figure = figure,
                                    .marks = row->marks[measure],
                                    .before = mp_show_heap_figure(measure, figure->change.before,
                                                                  row->errors[measure].before),
                                    .after = mp_show_heap_figure(measure, figure->change.after,
                                                                 row->errors[measure].after)});
        name = verdict = "";
    }
}

static mp_strings notes_of(const struct mp_diff *diff)
{
    const struct mp_heap_runs *before = &diff->before->heap, *after = &diff->after->heap;
    mp_strings notes = {0};
    if (before->is_estimated || after->is_estimated)
        *MP_PUSH(notes) = mp_strdup(
            "~ marks an estimate from samples, and ± its error. A change within the errors "
            "is not real; --heap exact records without any.");
    MP_EACH (note, before->notes)
        *MP_PUSH(notes) =
            mp_sprintf("%s%s", mp_strings_have(&after->notes, *note) ? "" : "Before: ", *note);
    MP_EACH (note, after->notes)
        if (!mp_strings_have(&before->notes, *note))
            *MP_PUSH(notes) = mp_sprintf("After: %s", *note);
    return notes;
}

static bool has_any_heap(const struct mp_diff *diff)
{
    return mp_heap_runs_are_measured(&diff->before->heap) ||
           mp_heap_runs_are_measured(&diff->after->heap);
}

void mp_diff_heap_print(struct mp_prose prose, const struct mp_diff *diff, size_t most)
{
    if (!has_any_heap(diff))
        return;
    struct mp_figures_table table = {
        .heading = "Heap", .title = "line", .count = 1 + notable_lines(diff), .add = add_row};
    mp_print_figures_table(prose, diff, table, most ? 1 + most : 0);
    mp_strings notes = notes_of(diff);
    MP_EACH (note, notes)
        mp_prose_sentence(prose, "%s", *note);
    mp_strings_free(&notes);
}

static void add_figures(json_object *object, const struct mp_heap_row *row)
{
    mp_json_string(object, "verdict", mp_heap_row_verdict(row));
    mp_json_bool(object, "notable", is_notable(row));
    for (int measure = 0; measure < MP_HEAP_FIGURES; measure++) {
        const char *field = mp_heap_figure_field(measure);
        mp_json_marked_figure(object, field, &row->figures[measure], row->marks[measure]);
        json_object *figure = json_object_object_get(object, field);
        mp_json_number(figure, "before_error", ceil(row->errors[measure].before));
        mp_json_number(figure, "after_error", ceil(row->errors[measure].after));
    }
}

void mp_diff_heap_json(json_object *document, const struct mp_diff *diff, size_t most)
{
    json_object *heap = mp_json_object(document, "heap");
    mp_json_bool(heap, "estimated",
                 diff->before->heap.is_estimated || diff->after->heap.is_estimated);
    add_figures(heap, &diff->heap);
    json_object *list = mp_json_array(heap, "notes");
    mp_strings notes = notes_of(diff);
    MP_EACH (note, notes)
        mp_json_string(list, NULL, *note);
    mp_strings_free(&notes);
    size_t notable = notable_lines(diff);
    mp_json_count(heap, "notable_lines", notable);
    list = mp_json_array(heap, "lines");
    for (size_t i = 0; i < (most ? MP_MIN(most, notable) : diff->heap_lines.count); i++) {
        const struct mp_heap_row *row = &diff->heap_lines.items[i];
        json_object *object = mp_json_object(list, NULL);
        mp_json_string(object, "name", row->name);
        mp_json_string(object, "caller", row->after->function);
        json_object *site = mp_json_object(object, "site");
        mp_json_string(site, "before", row->before->site);
        mp_json_string(site, "after", row->after->site);
        add_figures(object, row);
        mp_json_pack_last(list);
    }
}
