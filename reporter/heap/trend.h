/* What the heap did over time, in the process with the highest peak. For a finished heap. */
#pragma once

#include "heap/heap.h"

struct mp_growth {
    double bytes; /* 0 unless it kept growing, beyond the sampling error, and never gave it back */
    double ns;    /* that it took */
};

struct mp_growth mp_heap_growth(const struct mp_heap *heap, const struct mp_heap_figures *figures);
/* The line that grew most, or NULL. */
const struct mp_heap_place *mp_most_growing_line(const struct mp_heap *heap);
/* Whether some line of the section could be that. Names nothing. */
bool mp_heap_may_grow(const struct mp_section *section);
/* "LINE keeps growing: ...", for the caller to free. */
char *mp_growth_sentence(const struct mp_heap *heap, const struct mp_heap_place *line);

struct mp_heap_verdict {
    const char *kind; /* "growth", "fragmentation" or "outside"; NULL if the data show none */
    char *text;       /* for the caller to free */
};

struct mp_heap_verdict mp_heap_verdict(const struct mp_heap *heap);

/* Not every point has a reading. This is the latest one up to that point, or NAN if it is old. */
double mp_resident_near(const struct mp_heap *heap, const struct mp_heap_moment *moment);
