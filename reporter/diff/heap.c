#include "diff/heap.h"

const char *mp_heap_figure_name(enum mp_heap_measure measure)
{
    static const char *const names[] = {"peak", "live", "allocated", "allocations", "temporary"};
    return names[measure];
}

const char *mp_heap_figure_field(enum mp_heap_measure measure)
{
    static const char *const fields[] = {"peak_bytes", "live_bytes", "allocated_bytes",
                                         "allocations", "temporary"};
    return fields[measure];
}

static struct mp_heap_row row_of(struct mp_heap_series *before, struct mp_heap_series *after)
{
    struct mp_heap_row row = {.before = before, .after = after};
    row.name = after->site ? after->site : before->site ? before->site : after->function;
    for (int measure = 0; measure < MP_HEAP_FIGURES; measure++) {
        row.figures[measure].change =
            mp_change_between(&before->values[measure], &after->values[measure], true);
        row.errors[measure].before = mp_sample_median(&before->errors[measure]);
        row.errors[measure].after = mp_sample_median(&after->errors[measure]);
        row.marks[measure] = (struct mp_marks){row.errors[measure].before > 0 ? "~" : "",
                                               row.errors[measure].after > 0 ? "~" : ""};
    }
    return row;
}

size_t mp_diff_add_heap(struct mp_diff *diff)
{
    struct mp_heap_runs *before = &diff->before->heap, *after = &diff->after->heap;
    diff->heap = row_of(&before->total, &after->total);
    for (size_t i = 0; i < after->lines.count; i++)
        *MP_PUSH(diff->heap_lines) = row_of(&before->lines.items[i], &after->lines.items[i]);
    return mp_heap_runs_are_measured(before) && mp_heap_runs_are_measured(after);
}

double mp_heap_change_error(const struct mp_heap_row *row, enum mp_heap_measure measure)
{
    return hypot(row->errors[measure].before, row->errors[measure].after);
}

static double distance(const struct mp_change *change)
{
    return fabs(fmax(change->after, 0) - fmax(change->before, 0));
}

static void judge(struct mp_heap_row *row, const struct mp_heap_row *whole, double threshold,
                  double level)
{
    for (int measure = 0; measure < MP_HEAP_FIGURES; measure++) {
        const struct mp_change *change = &row->figures[measure].change;
        const struct mp_change *all = &whole->figures[measure].change;
        double share = distance(change) / fmax(all->before, all->after);
        /* A large figure with nothing to compare it with is worth a look too. */
        bool has_moved =
            share >= MP_LEAST_NOTABLE_SHARE &&
            (isnan(change->relative) || (fabs(change->relative) > threshold &&
                                         distance(change) > mp_heap_change_error(row, measure)));
        row->has_moved[measure] = has_moved;
        row->figures[measure].real = has_moved && 2 * change->chance < level / MP_HEAP_FIGURES;
        row->moved_share += has_moved ? share : 0;
    }
}

bool mp_heap_has_changed(const struct mp_heap_row *row)
{
    for (int measure = 0; measure < MP_HEAP_FIGURES; measure++)
        if (row->figures[measure].real)
            return true;
    return false;
}

static int compare_rows(const void *left, const void *right)
{
    const struct mp_heap_row *a = left, *b = right;
    int order = MP_COMPARE(mp_heap_has_changed(b), mp_heap_has_changed(a));
    order = order ? order : MP_COMPARE(b->moved_share, a->moved_share);
    return order ? order : strcmp(a->name, b->name);
}

void mp_diff_judge_heap(struct mp_diff *diff, double threshold, double level)
{
    /* Half goes to the whole, and the lines share the rest. */
    judge(&diff->heap, &diff->heap, threshold, level / 2);
    MP_EACH (row, diff->heap_lines)
        judge(row, &diff->heap, threshold, level / 2 / (double)diff->heap_lines.count);
    MP_SORT(diff->heap_lines, compare_rows);
}

const char *mp_heap_row_verdict(const struct mp_heap_row *row)
{
    bool worse = false, better = false, is_within_error = true;
    for (int measure = 0; measure < MP_HEAP_FIGURES; measure++) {
        const struct mp_figure *figure = &row->figures[measure];
        double error = mp_heap_change_error(row, measure);
        is_within_error &= error > 0 && distance(&figure->change) <= error;
        if (figure->real)
            *(figure->change.relative > 0 ? &worse : &better) = true;
    }
    if (worse || better)
        return !better ? "worse" : !worse ? "better" : "mixed";
    return is_within_error ? "within error" : mp_verdict_without_change(&row->figures->change);
}
