/* The heaps of a set of runs, in total and by lines that a rebuild may have moved. */
#pragma once

#include "diff/noise.h"
#include "heap/heap.h"

/* The measures before the time, which the functions' rows cover. */
enum { MP_HEAP_FIGURES = MP_HEAP_TIME };

/* The whole heap of one side, one of its lines, or all lines of a function. */
struct mp_heap_series {
    char *function; /* NULL for the whole heap */
    char *site;     /* NULL unless it is one line, and this side has it */
    mp_sample values[MP_HEAP_FIGURES];
    mp_sample errors[MP_HEAP_FIGURES]; /* that sampling leaves in the median of `values` */
};

/* Start from all zeros and a symbolizer. Add sections, finish, read, and release. */
struct mp_heap_runs {
    struct mp_symbolizer *symbolizer;
    MP_VECTOR(struct mp_heap *) gathered; /* one a run; once finished, those that have a heap */
    bool is_estimated;
    mp_strings notes;
    bool lacks_blocks; /* of some functions, processes or runs */
    struct mp_heap_series total;
    MP_VECTOR(struct mp_heap_series) lines; /* in the same order as the other side's */
};

void mp_heap_runs_add(struct mp_heap_runs *runs, size_t run, const struct mp_section *section);
/* Fills in all but `lines`. The symbolizer must be relabelled between this and the next. */
void mp_heap_runs_finish(struct mp_heap_runs *runs);
void mp_heap_runs_line_up(struct mp_heap_runs *before, struct mp_heap_runs *after);
/* Needs no symbolizer. */
void mp_heap_runs_release(struct mp_heap_runs *runs);

static inline bool mp_heap_runs_are_measured(const struct mp_heap_runs *runs)
{
    return runs->gathered.count;
}
