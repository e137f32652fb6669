#include "model/recorded.h"

#include <math.h>

static void add_span(mp_recorded_spans *spans, const struct mp_section *section,
                     const struct mp_dump_span *span, uint64_t ticks)
{
    if (ticks)
        *MP_PUSH(*spans) = (struct mp_recorded_span){
            .run = section->run,
            .from_ns = section->offset_ns + mp_section_ns(section, (double)span->from),
            .to_ns = section->offset_ns + mp_section_ns(section, (double)span->to),
            .share = (double)ticks / (double)(span->to - span->from)};
}

void mp_recorded_add(mp_recorded_spans *spans, const struct mp_section *section)
{
    struct mp_dump_span first;
    uint64_t unplaced = mp_unplaced_ticks(section, &first);
    add_span(spans, section, &first, unplaced);
    for (const struct mp_dump_span *span = section->clock.last_span; span; span = span->earlier)
        add_span(spans, section, span, span->to - span->from);
}

static int by_start(const void *left, const void *right)
{
    const struct mp_recorded_span *a = left, *b = right;
    int order = MP_COMPARE(a->run, b->run);
    order = order ? order : MP_COMPARE(a->from_ns, b->from_ns);
    return order ? order : MP_COMPARE(b->to_ns, a->to_ns);
}

double mp_recorded_ns(mp_recorded_spans *spans)
{
    MP_SORT(*spans, by_start);
    double most_ns = 0, sum_ns = 0, reached_ns = 0;
    MP_EACH (span, *spans) {
        if (span != spans->items && span[-1].run != span->run)
            sum_ns = reached_ns = 0;
        sum_ns += span->share * fmax(span->to_ns - fmax(span->from_ns, reached_ns), 0);
        reached_ns = fmax(reached_ns, span->to_ns);
        most_ns = fmax(most_ns, sum_ns);
    }
    return most_ns;
}
