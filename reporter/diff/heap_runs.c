#include "diff/heap_runs.h"

#include "diff/matching.h"

void mp_heap_runs_add(struct mp_heap_runs *runs, size_t run, const struct mp_section *section)
{
    while (runs->gathered.count <= run)
        *MP_PUSH(runs->gathered) =
            mp_heap_new(runs->symbolizer, (struct mp_heap_options){.lines_only = true});
    mp_heap_add(runs->gathered.items[run], section);
}

static void add_note(struct mp_heap_runs *runs, const char *text)
{
    if (!mp_strings_have(&runs->notes, text))
        *MP_PUSH(runs->notes) = mp_strdup(text);
}

static bool leaves_blocks_out(const struct mp_heap_note *note)
{
    static const char *const kinds[] = {"no_state",      "old_dump", "off",     "no_allocators",
                                        "never_started", "partial",  "shadowed"};
    for (size_t i = 0; i < MP_COUNT(kinds); i++)
        if (!strcmp(note->kind, kinds[i]))
            return true;
    return false;
}

static void add_notes(struct mp_heap_runs *runs, const struct mp_heap *heap)
{
    MP_EACH (note, heap->notes) {
        add_note(runs, note->text);
        runs->lacks_blocks |= leaves_blocks_out(note);
    }
    if (heap->processes.count > 1 && heap->processes.items[1].is_measured)
        add_note(runs, "The heap's peak is that of the process whose peak was highest. Its other "
                       "figures add up all processes.");
}

/*
 * Chance averages out over runs. Blocks that were lost do not, nor does the luck in the peak of a
 * heap whose blocks were replaced: both always err the same way.
 */
static double error_of_median(const struct mp_heap_runs *runs, const struct mp_heap *heap,
                              const struct mp_heap_figures *figures, enum mp_heap_measure measure)
{
    const struct mp_heap_account *account = &heap->of[MP_OF_HEAP];
    bool is_biased =
        account->lost_bytes > 0 ||
        (measure == MP_HEAP_PEAK && figures->allocated.bytes > 2 * figures->peak.bytes);
    return mp_heap_error(heap, MP_OF_HEAP, figures, measure) /
           (is_biased ? 1 : sqrt((double)runs->gathered.count));
}

static void compare_callers(struct mp_symbolizer *symbolizer, const struct mp_heap *heap)
{
    MP_VECTOR(const struct mp_stack *) stacks = {0};
    MP_EACH (line, heap->of[MP_OF_HEAP].lines)
        *MP_PUSH(stacks) = mp_symbolize_line(symbolizer, (*line)->frames[0]);
    mp_symbolizer_compare(symbolizer, stacks.items, stacks.count);
    free((void *)stacks.items);
}

void mp_heap_runs_finish(struct mp_heap_runs *runs)
{
    size_t kept = 0;
    MP_EACH (heap, runs->gathered) {
        mp_heap_finish(*heap);
        add_notes(runs, *heap);
        if ((*heap)->of[MP_OF_HEAP].is_measured)
            runs->gathered.items[kept++] = *heap;
        else
            mp_heap_free(*heap);
    }
    runs->gathered.count = kept;
    MP_EACH (heap, runs->gathered) {
        const struct mp_heap_account *account = &(*heap)->of[MP_OF_HEAP];
        runs->is_estimated |= account->is_estimated;
        for (int measure = 0; measure < MP_HEAP_FIGURES; measure++) {
            *MP_PUSH(runs->total.values[measure]) = mp_heap_value(&account->total, measure);
            *MP_PUSH(runs->total.errors[measure]) =
                error_of_median(runs, *heap, &account->total, measure);
        }
        compare_callers(runs->symbolizer, *heap);
    }
}

/* A line of one run. */
struct entry {
    char *function;
    bool is_after;
    size_t run;
    const struct mp_named_frame *frame;
    const struct mp_heap_figures *figures;
};
typedef MP_VECTOR(struct entry) entries;

struct range {
    const struct entry *items;
    size_t count;
};

static void add_entries(entries *all, const struct mp_heap_runs *runs, bool is_after)
{
    for (size_t run = 0; run < runs->gathered.count; run++)
        MP_EACH (line, runs->gathered.items[run]->of[MP_OF_HEAP].lines) {
            const struct mp_named_frame *frame = (*line)->frames[0];
            char *function =
                frame->address
                    ? mp_lasting_site_name(mp_symbolize_line(runs->symbolizer, frame), true)
                    : mp_strdup(frame->label);
            *MP_PUSH(*all) = (struct entry){function, is_after, run, frame, &(*line)->figures};
        }
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = strcmp(a->function, b->function);
    order = order ? order : MP_COMPARE(a->is_after, b->is_after);
    return order ? order : MP_COMPARE(a->frame->line, b->frame->line);
}

static struct range take(struct range *from, size_t count)
{
    struct range taken = {from->items, count};
    *from = (struct range){from->items + count, from->count - count};
    return taken;
}

static struct range take_line(struct range *from)
{
    size_t count = 0;
    while (count < from->count && from->items[count].frame->line == from->items->frame->line)
        count++;
    return take(from, count);
}

static struct range take_side(struct range *from, const char *function, bool is_after)
{
    size_t count = 0;
    while (count < from->count && from->items[count].is_after == is_after &&
           !strcmp(from->items[count].function, function))
        count++;
    return take(from, count);
}

static unsigned line_of(struct range range)
{
    return range.items->frame->line;
}

/* After an edit inside a function, nothing says which of its lines became which. */
static bool moved_together(struct range before, struct range after)
{
    if (!before.count || !after.count)
        return true;
    unsigned shift = line_of(after) - line_of(before);
    while (before.count && after.count)
        if (line_of(take_line(&after)) - line_of(take_line(&before)) != shift)
            return false;
    return !before.count && !after.count;
}

static void add_run(struct mp_heap_series *series, const struct mp_heap_runs *runs, size_t run,
                    struct range range)
{
    /* Where sampling missed a line, its mean size elsewhere may hide many small blocks. */
    const double small_block = 16;
    const struct mp_heap *heap = runs->gathered.items[run];
    struct mp_heap_figures unseen = {.sparsest = heap->of[MP_OF_HEAP].gap / small_block};
    for (int measure = 0; measure < MP_HEAP_FIGURES; measure++) {
        double value = 0, error = 0;
        bool is_seen = false;
        MP_EACH (entry, range) {
            if (entry->run != run)
                continue;
            is_seen = true;
            value += mp_heap_value(entry->figures, measure);
            error = hypot(error, error_of_median(runs, heap, entry->figures, measure));
        }
        *MP_PUSH(series->values[measure]) = value;
        *MP_PUSH(series->errors[measure]) =
            is_seen ? error : error_of_median(runs, heap, &unseen, measure);
    }
}

static void add_series(struct mp_heap_runs *runs, struct range range, struct range other,
                       bool is_line)
{
    const struct entry *example = range.count ? range.items : other.items;
    struct mp_heap_series *series = MP_PUSH(runs->lines);
    series->function = mp_strdup(example->function);
    if (is_line && range.count && line_of(range))
        series->site = mp_frame_describe(example->frame);
    /* A line that a side lacks may be there without its name. */
    if (!range.count && mp_symbolizer_warning(runs->symbolizer, 0)) {
        add_note(runs, "Not every binary could be read as it was recorded, so a line that one side "
                       "lacks is not compared. Keep both builds where they were recorded.");
        return;
    }
    for (size_t run = 0; run < runs->gathered.count; run++)
        add_run(series, runs, run, range);
}

void mp_heap_runs_line_up(struct mp_heap_runs *before, struct mp_heap_runs *after)
{
    if (!mp_heap_runs_are_measured(before) || !mp_heap_runs_are_measured(after))
        return;
    entries all = {0};
    add_entries(&all, before, false);
    add_entries(&all, after, true);
    MP_SORT(all, compare_entries);
    for (struct range rest = {all.items, all.count}; rest.count;) {
        const char *function = rest.items->function;
        struct range old = take_side(&rest, function, false),
                     new = take_side(&rest, function, true);
        bool by_line = moved_together(old, new);
        while (old.count || new.count) {
            struct range a = by_line ? take_line(&old) : take(&old, old.count);
            struct range b = by_line ? take_line(&new) : take(&new, new.count);
            add_series(before, a, b, by_line);
            add_series(after, b, a, by_line);
        }
    }
    MP_EACH (entry, all)
        free(entry->function);
    free(all.items);
}

static void release_series(struct mp_heap_series *series)
{
    free(series->function);
    free(series->site);
    for (int measure = 0; measure < MP_HEAP_FIGURES; measure++) {
        free(series->values[measure].items);
        free(series->errors[measure].items);
    }
}

void mp_heap_runs_release(struct mp_heap_runs *runs)
{
    MP_EACH (heap, runs->gathered)
        mp_heap_free(*heap);
    release_series(&runs->total);
    MP_EACH (line, runs->lines)
        release_series(line);
    free((void *)runs->gathered.items);
    free(runs->lines.items);
    mp_strings_free(&runs->notes);
}
