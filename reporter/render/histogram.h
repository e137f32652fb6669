/* Distributions of time as text, on a logarithmic axis. */
#pragma once

#include "model/distribution.h"

#include <stdio.h>

enum { MP_AXIS_MOST_CELLS = 64 };

/* Shared by the histograms that are to be compared. Cell 0 starts at 10^first_decade ns. */
struct mp_axis {
    int first_decade, cells_per_decade, cells;
};

struct mp_strip {
    char text[MP_AXIS_MOST_CELLS * 8 + 1];
};

/* The finest axis of whole decades that covers the range in `most_cells` cells or fewer. */
struct mp_axis mp_axis_covering(double min_ns, double max_ns, int most_cells);
/* Its labels, one column a cell: "10ns    1us     100us". */
struct mp_strip mp_axis_labels(struct mp_axis axis);
/* Sums the distribution's weight into axis.cells cells. */
void mp_axis_fill(struct mp_axis axis, const struct mp_distribution *time, double *cells);
/* A histogram in one line, one column a cell. A cell with any call in it is never blank. */
struct mp_strip mp_sparkline(struct mp_axis axis, const struct mp_distribution *time);
/* Values from 0 to `top` in one line, at most MP_AXIS_MOST_CELLS. NAN and 0 are blank. */
struct mp_strip mp_levels(const double *values, int count, double top);
/* A bar of `share` (0 to 1) of `columns`, at most MP_AXIS_MOST_CELLS; not empty unless 0. */
struct mp_strip mp_bar(double share, int columns);

/* A histogram with a line for each range: calls, a bar, and the percentiles that fall in it. */
void mp_print_histogram(FILE *out, const struct mp_distribution *time);
