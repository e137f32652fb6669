#include "html/heap_part.h"

#include "heap/trend.h"
#include "heap/views.h"
#include "html/flames.h"

enum { LINES_PER_FIGURE = 50, MOST_PROCESSES = 1 };

static int compare_lines(const void *a, const void *b, void *measure)
{
    enum mp_heap_measure by = *(enum mp_heap_measure *)measure;
    const struct mp_heap_place *left = *(struct mp_heap_place *const *)a;
    const struct mp_heap_place *right = *(struct mp_heap_place *const *)b;
    int order = MP_COMPARE(fmax(mp_heap_value(&right->figures, by), 0),
                           fmax(mp_heap_value(&left->figures, by), 0));
    return order ? order : MP_COMPARE(left->order, right->order);
}

/* The table can be sorted by any figure, so each one's greatest must be there: first the peak's. */
static mp_heap_places greatest_lines(const mp_heap_places *all, const struct mp_heap_place *wanted)
{
    mp_heap_places lines = {0};
    MP_EACH (line, *all)
        *MP_PUSH(lines) = *line;
    size_t kept = 0;
    enum mp_heap_measure by = MP_HEAP_PEAK;
    for (; by <= MP_HEAP_TIME && kept < lines.count; by++) {
        qsort_r((void *)(lines.items + kept), lines.count - kept, sizeof(void *), compare_lines,
                &by);
        kept = MP_MIN(kept + LINES_PER_FIGURE, lines.count);
    }
    for (size_t i = kept; i < lines.count; i++)
        if (lines.items[i] == wanted)
            lines.items[kept++] = lines.items[i];
    lines.count = kept;
    return lines;
}

static void add_account(json_object *object, const struct mp_heap_account *account)
{
    mp_json_count(object, "line_count", account->lines.count);
    mp_flame_stacks stacks = {0};
    MP_EACH (each, account->sites) {
        const struct mp_heap_place *site = *each;
        *MP_PUSH(stacks) =
            (struct mp_flame_stack){.frames = site->frames,
                                    .count = site->count,
                                    .is_cut = site->is_cut,
                                    .widths = {site->figures.peak.bytes, site->figures.live.bytes,
                                               site->figures.allocated.bytes}};
    }
    mp_json_flames(object, "flames", stacks);
}

json_object *mp_heap_for_page(const struct mp_heap *heap)
{
    struct mp_heap shown = *heap;
    shown.processes.count = MP_MIN(shown.processes.count, MOST_PROCESSES);
    /* The verdict rests on it. */
    const struct mp_heap_place *growing = mp_most_growing_line(heap);
    for (enum mp_memory_kind kind = 0; kind < MP_MEMORY_KINDS; kind++) {
        shown.of[kind].sites.count = 0;
        shown.of[kind].lines = greatest_lines(&heap->of[kind].lines, growing);
    }
    json_object *part = mp_heap_json(&shown, 0);
    mp_json_count(part, "process_count", heap->processes.count);
    add_account(part, &heap->of[MP_OF_HEAP]);
    add_account(json_object_object_get(part, "mappings"), &heap->of[MP_OF_MAPPINGS]);
    for (enum mp_memory_kind kind = 0; kind < MP_MEMORY_KINDS; kind++)
        free((void *)shown.of[kind].lines.items);
    return part;
}
