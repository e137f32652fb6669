/* How much longer measuring made a run. */
#pragma once

#include "common/memory.h"
#include "dump/section.h"

/* A process's life, and the share of it that went into measuring. */
struct mp_slowed_span {
    uint64_t run;
    double from_ns, to_ns, share;
};
typedef MP_VECTOR(struct mp_slowed_span) mp_slowed_spans;

/* Threads may run side by side, so this is the measuring on the one that had most. */
double mp_section_measuring_ns(const struct mp_section *section);

void mp_slowed_add(mp_slowed_spans *spans, const struct mp_section *section);
/* At each moment, the process that was slowed most counts. Of the run that lost the most. */
double mp_measuring_ns(mp_slowed_spans *spans);
