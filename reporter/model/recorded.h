/* How long any process of a run was recording: they may overlap, or follow each other. */
#pragma once

#include "common/memory.h"
#include "dump/section.h"

struct mp_recorded_span {
    uint64_t run;
    double from_ns, to_ns;
    double share; /* of it that was recorded: 1, unless its switches are not known */
};
typedef MP_VECTOR(struct mp_recorded_span) mp_recorded_spans;

void mp_recorded_add(mp_recorded_spans *spans, const struct mp_section *section);
/* Of the run that has the most. */
double mp_recorded_ns(mp_recorded_spans *spans);
