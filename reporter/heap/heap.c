#include "heap/heap.h"

#include "heap/frames.h"
#include "heap/gather.h"
#include "heap/times.h"

struct mp_heap *mp_heap_new(struct mp_symbolizer *symbolizer, struct mp_heap_options options)
{
    struct mp_heap *heap = mp_allocate(1, sizeof *heap);
    heap->options = options;
    heap->symbolizer = symbolizer;
    heap->frames = mp_heap_frames_new(symbolizer);
    return heap;
}

static struct mp_heap_place *place_for(struct mp_heap_place **table, mp_heap_places *list,
                                       struct mp_frame_run run)
{
    size_t size = run.count * sizeof(void *);
    unsigned hash;
    HASH_VALUE(run.items, size, hash);
    struct mp_heap_place *place;
    HASH_FIND_BYHASHVALUE(hh, *table, run.items, size, hash, place);
    if (place)
        return place;
    place = mp_allocate(1, sizeof *place + size);
    place->order = list->count;
    place->count = run.count;
    memcpy((void *)place->frames, (const void *)run.items, size);
    HASH_ADD_BYHASHVALUE(hh, *table, frames, size, hash, place);
    return *MP_PUSH(*list) = place;
}

/* The site; or the line, if there are to be no sites. */
static struct mp_heap_place *place_of(struct mp_heap *heap, const struct mp_section *section,
                                      const struct mp_dump_blocks *blocks)
{
    struct mp_heap_account *account = &heap->of[blocks->kind];
    struct mp_frame_run run =
        mp_own_frames(heap->frames, section, blocks->stack, heap->options.lines_only);
    struct mp_heap_place *line =
        place_for(&account->line_table, &account->lines, (struct mp_frame_run){run.items, 1});
    if (heap->options.lines_only)
        return line;
    struct mp_heap_place *site = place_for(&account->site_table, &account->sites, run);
    line->site_count += !site->line;
    site->line = line;
    site->is_cut |= blocks->stack && blocks->stack->is_cut;
    return site;
}

static void take_curve(struct mp_heap *heap, const struct mp_section *section)
{
    heap->curve.count = 0;
    for (const struct mp_dump_point *point = section->heap->points; point; point = point->next)
        *MP_PUSH(heap->curve) =
            (struct mp_heap_moment){.at_ns = mp_section_ns(section, (double)point->at),
                                    .live = (double)point->live,
                                    .most = (double)point->most,
                                    .mapped = (double)point->mapped,
                                    .resident = point->resident ? (double)point->resident : NAN,
                                    .anonymous = point->resident ? (double)point->anonymous : NAN};
    heap->had_blocks = section->heap->is_attached || section->heap->is_inherited ||
                       !section->settings.recording || section->clock.last_span;
    heap->reset_ns = mp_section_ns(section, (double)section->clock.reset);
    heap->has_checkpoints = section->heap->has_checkpoints;
    for (size_t i = 0; i < MP_CHECKPOINTS; i++)
        heap->checkpoints_ns[i] = mp_section_ns(section, (double)section->heap->checkpoints[i]);
}

static void take_peak(struct mp_heap *heap, const struct mp_section *section,
                      enum mp_memory_kind kind)
{
    struct mp_heap_account *account = &heap->of[kind];
    account->peak_pid = section->pid;
    account->peak_at_ns = mp_section_ns(section, (double)section->heap->peak_at[kind]);
    mp_heap_figures_drop_peak(&account->total);
    MP_EACH (site, account->sites)
        mp_heap_figures_drop_peak(&(*site)->figures);
    MP_EACH (line, account->lines)
        mp_heap_figures_drop_peak(&(*line)->figures);
    if (kind == MP_OF_HEAP)
        take_curve(heap, section);
}

static void add_account(struct mp_heap *heap, const struct mp_section *section,
                        enum mp_memory_kind kind, struct mp_call_times *times)
{
    struct mp_heap_account *account = &heap->of[kind];
    struct mp_heap_figures sum = mp_heap_of_section(section, kind);
    if (kind == MP_OF_HEAP && section->heap->peak)
        sum.peak.bytes = (double)section->heap->peak;
    bool is_highest = !account->is_measured || sum.peak.bytes > account->total.peak.bytes;
    if (is_highest)
        take_peak(heap, section, kind);
    account->is_measured = true;
    for (const struct mp_dump_blocks *blocks = section->heap->blocks; blocks;
         blocks = blocks->next) {
        if (blocks->kind != kind)
            continue;
        struct mp_heap_figures figures = mp_figures_of_blocks(section, blocks);
        if (!is_highest)
            mp_heap_figures_drop_peak(&figures);
        mp_call_times_share(times, section, blocks, &figures);
        mp_heap_figures_add(&account->total, &figures);
        for (struct mp_heap_place *at = place_of(heap, section, blocks); at; at = at->line)
            mp_heap_figures_add(&at->figures, &figures);
    }
    if (is_highest)
        account->total.peak.bytes = sum.peak.bytes;
    if (kind != MP_OF_HEAP)
        return;
    account->gap = fmax(account->gap, (double)section->heap->gap);
    account->lost_bytes += (double)section->heap->lost_bytes;
    account->is_estimated = account->gap > 0 || account->lost_bytes > 0;
    struct mp_heap_process *process = &heap->processes.items[heap->processes.count - 1];
    process->is_measured = true;
    process->is_estimated = section->heap->gap || section->heap->lost_bytes;
    process->allocated_bytes = sum.allocated.bytes;
    process->peak_bytes = sum.peak.bytes;
    process->live_bytes = sum.live.bytes;
}

static void add_process(struct mp_heap *heap, const struct mp_section *section)
{
    size_t order = heap->processes.count;
    char *command = mp_strdup("");
    MP_EACH (word, section->command)
        mp_append(&command, "%s%s", *command ? " " : "", *word);
    *MP_PUSH(heap->processes) = (struct mp_heap_process){
        .image = section->image,
        .pid = section->pid,
        .earlier = section->earlier,
        .rank = section->rank,
        .order = order,
        .command = command,
        .end = section->end,
        .elapsed_ns = mp_section_ns(section, (double)section->clock.elapsed)};
}

void mp_heap_add(void *context, const struct mp_section *section)
{
    struct mp_heap *heap = context;
    add_process(heap, section);
    mp_heap_add_notes(heap, section);
    if (!section->heap || section->heap->mode == MP_HEAP_OFF)
        return;
    struct mp_call_times *times = mp_call_times_new(heap, section);
    for (enum mp_memory_kind kind = 0; kind < MP_MEMORY_KINDS; kind++)
        if (mp_heap_is_measured(section, kind))
            add_account(heap, section, kind, times);
    mp_call_times_free(times);
    mp_heap_frames_forget_section(heap->frames);
}

static int compare_places(const void *a, const void *b, void *measure)
{
    const struct mp_heap_place *left = *(struct mp_heap_place *const *)a;
    const struct mp_heap_place *right = *(struct mp_heap_place *const *)b;
    const enum mp_heap_measure in_turn[] = {*(enum mp_heap_measure *)measure, MP_HEAP_LIVE,
                                            MP_HEAP_ALLOCATED};
    for (size_t i = 0; i < MP_COUNT(in_turn); i++) {
        /* fmax() puts what is not known last. */
        double ours = fmax(mp_heap_value(&left->figures, in_turn[i]), -1);
        double theirs = fmax(mp_heap_value(&right->figures, in_turn[i]), -1);
        if (ours != theirs)
            return MP_COMPARE(theirs, ours);
    }
    return MP_COMPARE(left->order, right->order);
}

static void sort_places(mp_heap_places *places, enum mp_heap_measure measure)
{
    if (places->count)
        qsort_r((void *)places->items, places->count, sizeof(void *), compare_places, &measure);
}

void mp_heap_sort(struct mp_heap *heap, enum mp_heap_measure measure)
{
    for (enum mp_memory_kind kind = 0; kind < MP_MEMORY_KINDS; kind++) {
        sort_places(&heap->of[kind].sites, measure);
        sort_places(&heap->of[kind].lines, measure);
    }
}

static int compare_processes(const void *a, const void *b)
{
    const struct mp_heap_process *left = a, *right = b;
    int order = MP_COMPARE(right->is_measured, left->is_measured);
    order = order ? order : MP_COMPARE(right->peak_bytes, left->peak_bytes);
    return order ? order : MP_COMPARE(left->order, right->order);
}

void mp_heap_finish(struct mp_heap *heap)
{
    if (!heap->options.lines_only)
        mp_symbolizer_label(heap->symbolizer);
    MP_SORT(heap->processes, compare_processes);
    mp_heap_sort(heap, MP_HEAP_PEAK);
}

void mp_heap_free(struct mp_heap *heap)
{
    if (!heap)
        return;
    for (enum mp_memory_kind kind = 0; kind < MP_MEMORY_KINDS; kind++) {
        MP_FREE_TABLE(heap->of[kind].site_table);
        MP_FREE_TABLE(heap->of[kind].line_table);
        free((void *)heap->of[kind].sites.items);
        free((void *)heap->of[kind].lines.items);
    }
    MP_EACH (process, heap->processes)
        free(process->command);
    MP_EACH (note, heap->notes)
        free(note->text);
    free(heap->processes.items);
    free(heap->notes.items);
    free(heap->curve.items);
    mp_stats_free(&heap->allocating);
    mp_stats_free(&heap->freeing);
    mp_heap_frames_free(heap->frames);
    free(heap);
}
