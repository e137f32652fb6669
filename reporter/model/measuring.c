#include "model/measuring.h"

#include <math.h>

/* The estimate can come out above the whole, but the program did run. */
#define MOST_SHARE 0.98

double mp_section_measuring_ns(const struct mp_section *section)
{
    double most = 0;
    for (const struct mp_dump_thread *thread = section->threads; thread; thread = thread->next) {
        double ticks = section->clock.net ? (double)thread->probes
                                          : thread->probed * (double)section->clock.cost;
        /* A thread began after those whose numbers it carries. The shared row's may overlap. */
        most = fmax(most, thread->tid ? ticks : ticks / (double)MP_MAX(thread->earlier, 1));
    }
    double lived = (double)(section->clock.recorded - section->clock.vacant);
    return mp_section_ns(section, fmin(most, MOST_SHARE * lived));
}

void mp_slowed_add(mp_slowed_spans *spans, const struct mp_section *section)
{
    double ns = mp_section_measuring_ns(section);
    double from_ns = section->offset_ns + mp_section_ns(section, (double)section->clock.reset);
    double to_ns = section->offset_ns + mp_section_ns(section, (double)section->clock.elapsed);
    if (ns > 0 && to_ns > from_ns)
        *MP_PUSH(*spans) =
            (struct mp_slowed_span){section->run, from_ns, to_ns, ns / (to_ns - from_ns)};
}

static int by_start(const void *left, const void *right)
{
    const struct mp_slowed_span *a = left, *b = right;
    return a->run != b->run ? MP_COMPARE(a->run, b->run) : MP_COMPARE(a->from_ns, b->from_ns);
}

/* A binary heap, with the greatest share first. */
static void push(mp_slowed_spans *heap, struct mp_slowed_span span)
{
    size_t at = heap->count;
    (void)MP_PUSH(*heap);
    for (; at && heap->items[(at - 1) / 2].share < span.share; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = span;
}

static void pop(mp_slowed_spans *heap)
{
    struct mp_slowed_span last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && heap->items[child + 1].share > heap->items[child].share;
        if (heap->items[child].share <= last.share)
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
}

/* The measuring in a stretch in which no process starts. Drops those that end in it. */
static double sweep(mp_slowed_spans *begun, double from_ns, double to_ns)
{
    double ns = 0;
    for (; begun->count; pop(begun)) {
        const struct mp_slowed_span *most = begun->items;
        ns += most->share * fmax(fmin(most->to_ns, to_ns) - from_ns, 0);
        if (most->to_ns > to_ns)
            break;
        from_ns = fmax(from_ns, most->to_ns);
    }
    return ns;
}

double mp_measuring_ns(mp_slowed_spans *spans)
{
    MP_SORT(*spans, by_start);
    mp_slowed_spans begun = {0};
    double most_ns = 0, sum_ns = 0;
    MP_EACH (span, *spans) {
        bool ends_run = span + 1 == spans->items + spans->count || span[1].run != span->run;
        push(&begun, *span);
        sum_ns += sweep(&begun, span->from_ns, ends_run ? INFINITY : span[1].from_ns);
        most_ns = fmax(most_ns, sum_ns);
        sum_ns = ends_run ? 0 : sum_ns;
    }
    free(begun.items);
    return most_ns;
}
