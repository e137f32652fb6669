/* What changed between two sets of runs, and whether it stands out from their noise. */
#pragma once

#include "diff/runs.h"
#include "render/json.h"
#include "render/markdown.h"

/* How often a program compared with itself may be flagged, over all of its figures together. */
#define MP_FALSE_ALARM_RATE 0.01

struct mp_figure {
    struct mp_change change;
    bool real;
};

/* What to print before a figure of each side, as in the report: "?", "~" or "". */
struct mp_marks {
    const char *before, *after;
};

typedef MP_VECTOR(struct mp_diff_row) mp_diff_rows;

struct mp_diff_row {
    const struct mp_series *series;         /* of either side, for its names */
    const struct mp_series *before, *after; /* NULL if that side lacks it */
    struct mp_figure figures[MP_MEASURE_COUNT];
    struct mp_marks marks[MP_MEASURE_COUNT];
    mp_diff_rows parts;
};

struct mp_lock_row {
    const struct mp_lock_series *series, *before, *after; /* as for a function */
    struct mp_figure figures[MP_LOCK_MEASURES];
    struct mp_marks marks[MP_LOCK_MEASURES];
    bool is_tested;  /* large enough on a side for a change to be real */
    bool is_notable; /* it moved, whether or not by more than the noise */
};

struct mp_barrier_row {
    const char *name;
    const char *last_before, *last_after; /* who came last; NULL if that side lacks it */
    const char *reason;                   /* why that is not known of some runs, or NULL */
    struct mp_figure wait;
    struct mp_marks marks;
    bool is_notable;
};

/* The whole heap, or one of its lines. */
struct mp_heap_row {
    const char *name; /* NULL for the whole */
    const struct mp_heap_series *before, *after;
    struct mp_figure figures[MP_HEAP_FIGURES];
    struct mp_marks marks[MP_HEAP_FIGURES];
    struct {
        double before, after;
    } errors[MP_HEAP_FIGURES];
    bool has_moved[MP_HEAP_FIGURES]; /* by more than the errors, whether or not than the noise */
    double moved_share;              /* of the whole heap, summed over those figures */
};

/* A rule, applied to one function or lock, or to the heap. */
struct mp_check {
    const char *rule;
    const struct mp_series *series; /* NULL unless it is a function */
    const char *lock;
    enum { MP_HELD, MP_BROKEN, MP_UNDECIDED, MP_NO_VALUE } outcome;
    char *text;
};

struct mp_diff {
    struct mp_runs *before, *after;
    mp_diff_rows rows;
    MP_VECTOR(struct mp_lock_row) locks;
    MP_VECTOR(struct mp_barrier_row) barriers;
    struct mp_heap_row heap;
    MP_VECTOR(struct mp_heap_row) heap_lines;
    MP_VECTOR(struct mp_check) checks;
    mp_strings notes;
};

/* Of the run. A few chance collisions multiply a smaller wait, and cost nothing. */
#define MP_LEAST_NOTABLE_SHARE 0.001

static inline double mp_least_notable_ns(const struct mp_diff *diff)
{
    return MP_LEAST_NOTABLE_SHARE * fmax(diff->before->locks.run_ns, diff->after->locks.run_ns);
}

static inline const char *mp_verdict_without_change(const struct mp_change *change)
{
    return isnan(change->relative) ? "not measured"
           : isnan(change->chance) ? "unknown"
                                   : "within noise";
}

/* Takes over both sides. A time that moved by less than `threshold`, a share, is never real. */
struct mp_diff *mp_diff_new(struct mp_runs *before, struct mp_runs *after, double threshold);
/* Puts real changes first, then the rest by how far their net total moved. */
void mp_diff_sort(struct mp_diff *diff);
void mp_diff_free(struct mp_diff *diff);

static inline bool mp_diff_knows_noise(const struct mp_diff *diff)
{
    return diff->before->count + diff->after->count > 2;
}

/* "slower", "faster", "mixed", "more calls", "fewer calls", "within noise", "unknown" or "not
 * measured". */
const char *mp_diff_verdict(const struct mp_diff_row *row);
/* The whole diff in a sentence. The caller frees it. */
char *mp_diff_summary(const struct mp_diff *diff);

/* "p99.9" */
const char *mp_measure_name(enum mp_measure measure);
struct mp_shown mp_show_measure(enum mp_measure measure, double value);

/* Marked and coloured if it is real. */
void mp_add_change_cell(struct mp_prose prose, struct mp_table *table,
                        const struct mp_figure *figure);

/* A table of locks, barriers or the like, each of which has a line for each of its figures. */
struct mp_figures_table {
    const char *heading, *title;
    size_t count;
    void (*add)(struct mp_prose prose, struct mp_table *table, const struct mp_diff *diff,
                size_t index);
};

struct mp_figure_line {
    const char *name, *title, *verdict;
    const struct mp_figure *figure;
    struct mp_marks marks;
    struct mp_shown before, after;
};

/* Prints the first `most`, or all for 0, and returns how many. Prints nothing if there are none. */
size_t mp_print_figures_table(struct mp_prose prose, const struct mp_diff *diff,
                              struct mp_figures_table figures, size_t most);
void mp_add_figure_line(struct mp_prose prose, struct mp_table *table, struct mp_figure_line line);

/* `most` limits the functions shown in detail, and the parts of each; 0 shows all. */
void mp_diff_print(struct mp_prose prose, const struct mp_diff *diff, size_t most);
/* `most_lines` limits those of the heap; 0 gives all. */
json_object *mp_diff_json(const struct mp_diff *diff, size_t most_lines);
void mp_json_figure(json_object *parent, const char *key, const struct mp_figure *figure);
void mp_json_marked_figure(json_object *parent, const char *key, const struct mp_figure *figure,
                           struct mp_marks marks);
