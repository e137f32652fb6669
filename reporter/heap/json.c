#include "heap/trend.h"
#include "heap/views.h"

/* What is not known is null. */
static void put_whole(json_object *object, const char *key, double value)
{
    if (isnan(value))
        mp_json_string(object, key, NULL);
    else
        mp_json_count(object, key, mp_saturate(round(value)));
}

static void put_figures(json_object *object, const struct mp_heap *heap, enum mp_memory_kind kind,
                        const struct mp_heap_figures *figures)
{
    static const struct {
        enum mp_heap_measure measure;
        const char *key, *error_key;
    } fields[] = {{MP_HEAP_ALLOCATIONS, "allocations", "allocations_error"},
                  {MP_HEAP_ALLOCATED, "allocated_bytes", "allocated_error_bytes"},
                  {MP_HEAP_PEAK, "peak_bytes", "peak_error_bytes"},
                  {MP_HEAP_LIVE, "live_bytes", "live_error_bytes"}};
    double known = heap->of[kind].is_measured ? 1 : NAN;
    for (size_t i = 0; i < MP_COUNT(fields); i++) {
        put_whole(object, fields[i].key, known * mp_heap_value(figures, fields[i].measure));
        put_whole(object, fields[i].error_key,
                  known * ceil(mp_heap_error(heap, kind, figures, fields[i].measure)));
    }
    put_whole(object, "temporary", known * figures->temporary);
    put_whole(object, "freed_elsewhere", known * figures->freed_elsewhere);
    put_whole(object, "peak_blocks", known * figures->peak.blocks);
    put_whole(object, "live_blocks", known * figures->live.blocks);
    put_whole(object, "samples", known * (double)figures->samples);
    json_object *lifetimes = mp_json_array(object, "lifetimes");
    for (size_t i = 0; i < MP_LIFETIMES; i++)
        put_whole(lifetimes, NULL, known * figures->lifetimes[i]);
}

void mp_heap_name_json(json_object *object, const struct mp_heap_place *place)
{
    char *site = mp_frame_describe(place->frames[0]);
    mp_json_string(object, "caller", place->frames[0]->label);
    mp_json_string(object, "site", site);
    free(site);
}

static void put_places(json_object *array, const struct mp_heap *heap, enum mp_memory_kind kind,
                       const mp_heap_places *places, size_t most)
{
    for (size_t i = 0; i < places->count && (!most || i < most); i++) {
        const struct mp_heap_place *place = places->items[i];
        json_object *object = mp_json_object(array, NULL);
        mp_heap_name_json(object, place);
        if (place->line) {
            json_object *stack = mp_json_array(object, "stack");
            for (size_t j = 0; j < place->count; j++)
                mp_json_string(stack, NULL, place->frames[j]->label);
            mp_json_bool(object, "stack_truncated", place->is_cut);
        } else {
            mp_json_count(object, "stacks", place->site_count);
        }
        put_figures(object, heap, kind, &place->figures);
        put_whole(object, "allocator_ns", mp_heap_time(&place->figures).ns);
        put_whole(object, "allocator_error_ns", mp_heap_time(&place->figures).error_ns);
        if (kind == MP_OF_HEAP)
            put_whole(object, "growth_bytes", mp_heap_growth(heap, &place->figures).bytes);
        mp_json_pack_last(array);
    }
}

static void put_totals(json_object *object, const struct mp_heap *heap, enum mp_memory_kind kind)
{
    const struct mp_heap_account *account = &heap->of[kind];
    mp_json_bool(object, "measured", account->is_measured);
    mp_json_bool(object, "estimated", account->is_estimated);
    put_figures(object, heap, kind, &account->total);
    put_whole(object, "peak_pid", account->is_measured ? (double)account->peak_pid : NAN);
    put_whole(object, "peak_at_ns", account->is_measured ? account->peak_at_ns : NAN);
}

static void put_sites(json_object *object, const struct mp_heap *heap, enum mp_memory_kind kind,
                      size_t most)
{
    put_places(mp_json_array(object, "sites"), heap, kind, &heap->of[kind].sites, most);
    put_places(mp_json_array(object, "lines"), heap, kind, &heap->of[kind].lines, most);
}

static void put_curve(json_object *array, const struct mp_heap *heap)
{
    MP_EACH (moment, heap->curve) {
        json_object *object = mp_json_object(array, NULL);
        put_whole(object, "at_ns", moment->at_ns);
        put_whole(object, "live_bytes", moment->live);
        put_whole(object, "most_bytes", moment->most);
        put_whole(object, "mapped_bytes",
                  heap->of[MP_OF_MAPPINGS].is_measured ? moment->mapped : NAN);
        put_whole(object, "resident_bytes", moment->resident);
        put_whole(object, "anonymous_bytes", moment->anonymous);
    }
}

static void put_processes(json_object *array, const struct mp_heap *heap)
{
    MP_EACH (process, heap->processes) {
        json_object *object = mp_json_object(array, NULL);
        double known = process->is_measured ? 1 : NAN;
        mp_json_count(object, "pid", process->pid);
        put_whole(object, "rank", process->rank < 0 ? NAN : (double)process->rank);
        mp_json_string(object, "command", process->command);
        mp_json_string(object, "end", mp_end_name(process->end));
        mp_json_count(object, "earlier", process->earlier);
        put_whole(object, "allocated_bytes", known * process->allocated_bytes);
        put_whole(object, "peak_bytes", known * process->peak_bytes);
        put_whole(object, "live_bytes", known * process->live_bytes);
        mp_json_pack_last(array);
    }
}

void mp_heap_notes_json(json_object *document, const struct mp_heap *heap)
{
    json_object *notes = mp_json_array(document, "notes");
    MP_EACH (note, heap->notes) {
        json_object *object = mp_json_object(notes, NULL);
        mp_json_string(object, "kind", note->kind);
        mp_json_string(object, "text", note->text);
        mp_json_count(object, "processes", note->processes);
    }
}

static void put_verdict(json_object *document, const struct mp_heap *heap)
{
    struct mp_heap_verdict verdict = mp_heap_verdict(heap);
    if (!verdict.kind) {
        mp_json_string(document, "verdict", NULL);
        return;
    }
    json_object *object = mp_json_object(document, "verdict");
    mp_json_string(object, "kind", verdict.kind);
    mp_json_string(object, "text", verdict.text);
    free(verdict.text);
}

json_object *mp_heap_json(const struct mp_heap *heap, size_t most)
{
    json_object *document = mp_json_object(NULL, NULL);
    mp_json_count(document, "schema", 1);
    put_totals(document, heap, MP_OF_HEAP);
    mp_json_count(document, "gap_bytes", mp_saturate(heap->of[MP_OF_HEAP].gap));
    put_whole(document, "allocator_calls",
              heap->of[MP_OF_HEAP].is_measured ? (double)mp_stats_calls(&heap->allocating) : NAN);
    put_whole(document, "allocator_ns", mp_stats_net(&heap->allocating, MP_TOTAL).ns);
    put_whole(document, "free_ns", mp_stats_net(&heap->freeing, MP_TOTAL).ns);
    mp_heap_notes_json(document, heap);
    put_verdict(document, heap);
    put_sites(document, heap, MP_OF_HEAP, most);
    put_curve(mp_json_array(document, "curve"), heap);
    put_processes(mp_json_array(document, "processes"), heap);
    json_object *mappings = mp_json_object(document, "mappings");
    put_totals(mappings, heap, MP_OF_MAPPINGS);
    put_sites(mappings, heap, MP_OF_MAPPINGS, most);
    return document;
}
