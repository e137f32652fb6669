/* How the heap changed, in total and by line. */
#pragma once

#include "diff/diff.h"

/* Fills in diff->heap and diff->heap_lines. Returns 1 if both sides have a heap, and else 0. */
size_t mp_diff_add_heap(struct mp_diff *diff);
/* `level` is the whole heap's share of the false alarms. Puts the lines that moved most first. */
void mp_diff_judge_heap(struct mp_diff *diff, double threshold, double level);

/* How far sampling alone can have moved the figure. */
double mp_heap_change_error(const struct mp_heap_row *row, enum mp_heap_measure measure);
bool mp_heap_has_changed(const struct mp_heap_row *row);
/* "worse", "better", "mixed", "within error", "within noise", "unknown" or "not measured". */
const char *mp_heap_row_verdict(const struct mp_heap_row *row);

/* As in a rule: "peak". */
const char *mp_heap_figure_name(enum mp_heap_measure measure);
/* As in JSON: "peak_bytes". */
const char *mp_heap_figure_field(enum mp_heap_measure measure);

static inline bool mp_heap_figure_is_bytes(enum mp_heap_measure measure)
{
    return measure < MP_HEAP_ALLOCATIONS;
}

/* With its error, unless that is 0. */
struct mp_shown mp_show_heap_figure(enum mp_heap_measure measure, double value, double error);

/* `most` limits the lines; 0 shows all. Prints nothing if neither side has a heap. */
void mp_diff_heap_print(struct mp_prose prose, const struct mp_diff *diff, size_t most);
/* Adds "heap". With `most`, only so many of its notable lines. */
void mp_diff_heap_json(json_object *document, const struct mp_diff *diff, size_t most);
