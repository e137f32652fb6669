/* Lines that hold, or churn, a notable amount of memory. Each process is judged alone. */
#include "blame/finders.h"

#include "heap/trend.h"
#include "heap/words.h"

#include <inttypes.h>

#define LEAST_BYTES_AT_DEATH 0x1p20
#define LEAST_PEAK_BYTES 0x1p25
#define OWNERS_SHARE 0.6
#define LEAST_TEMPORARIES 200e3
#define LEAST_TEMPORARIES_PER_NS 100e-6
#define TEMPORARIES_SHARE 0.5
/* Of the first holder's bytes. */
#define NOTABLE_SHARE 0.1
enum { MOST_HOLDERS_NAMED = 3 };

/* Takes over the text. */
static void offer(struct mp_heap_hint *hint, const struct mp_heap *heap, double weight, char *text)
{
    if (weight <= hint->weight) {
        free(text);
        return;
    }
    free(hint->text);
    *hint = (struct mp_heap_hint){weight, heap->processes.items[0].pid, text};
}

static void append_holders(char **text, const struct mp_heap *heap, enum mp_memory_kind kind)
{
    const mp_heap_places *lines = &heap->of[kind].lines;
    for (size_t i = 0; i < MP_MIN(lines->count, (size_t)MOST_HOLDERS_NAMED); i++) {
        const struct mp_heap_figures *figures = &lines->items[i]->figures;
        if (figures->live.bytes < NOTABLE_SHARE * lines->items[0]->figures.live.bytes)
            break;
        char *name = mp_frame_describe(lines->items[i]->frames[0]);
        mp_append(text, "%s%s held %s", i ? ", " : ": ", name,
                  mp_heap_in_words(heap, kind, figures, MP_HEAP_LIVE).text);
        free(name);
    }
}

static bool held_much(const struct mp_heap_figures *total)
{
    return total->live.bytes - 3 * sqrt(total->live.variance) >= LEAST_BYTES_AT_DEATH;
}

static void find_holders_at_death(struct mp_heap_hint *hint, struct mp_heap *heap)
{
    mp_heap_sort(heap, MP_HEAP_LIVE);
    char *text = NULL;
    double bytes = 0;
    for (enum mp_memory_kind kind = 0; kind < MP_MEMORY_KINDS; kind++) {
        const struct mp_heap_figures *total = &heap->of[kind].total;
        if (!held_much(total))
            continue;
        mp_append(&text, "%s %s was still %s", text ? ". Besides," : "When the process died,",
                  mp_heap_in_words(heap, kind, total, MP_HEAP_LIVE).text,
                  kind == MP_OF_HEAP ? "allocated" : "mapped");
        append_holders(&text, heap, kind);
        bytes += total->live.bytes;
    }
    double resident =
        heap->curve.count ? mp_resident_near(heap, heap->curve.items + heap->curve.count - 1) : NAN;
    mp_append(&text, ".");
    if (resident > 2 * bytes)
        mp_append(&text, " That is the lesser part of the %s that were resident.",
                  mp_show_bytes(resident).text);
    offer(hint, heap, bytes, text);
}

/* The line with the most of it, if that is surely `share` of the whole; else NULL. */
static const struct mp_heap_place *owner_of(struct mp_heap *heap, enum mp_heap_measure measure,
                                            double share, double whole)
{
    mp_heap_sort(heap, measure);
    const struct mp_heap_place *line = heap->of[MP_OF_HEAP].lines.items[0];
    double least = mp_heap_value(&line->figures, measure) -
                   mp_heap_error(heap, MP_OF_HEAP, &line->figures, measure);
    /* In stripped code, the one owner is most often a wrapper that all the others call. */
    return line->frames[0]->has_name && least >= share * whole ? line : NULL;
}

static void find_owner_of_peak(struct mp_heap_hint *hint, struct mp_heap *heap,
                               const struct mp_heap_place *growing)
{
    const struct mp_heap_account *account = &heap->of[MP_OF_HEAP];
    double peak = account->total.peak.bytes;
    const struct mp_heap_place *line = owner_of(heap, MP_HEAP_PEAK, OWNERS_SHARE, peak);
    /* What is said of a line's growth, or of the end, says this too. */
    if (!line || line == growing ||
        (heap->processes.items[0].end == MP_END_KILLED &&
         line->figures.live.bytes >= line->figures.peak.bytes / 2))
        return;
    char *name = mp_frame_describe(line->frames[0]);
    offer(hint, heap, peak,
          mp_sprintf("The heap peaked at %s after %s, and %s held %s%s of that.",
                     mp_heap_in_words(heap, MP_OF_HEAP, &account->total, MP_HEAP_PEAK).text,
                     mp_show_ns(account->peak_at_ns).text, name,
                     account->is_estimated ? "about " : "",
                     mp_show_percent(line->figures.peak.bytes / peak).text));
    free(name);
}

static void find_temporaries(struct mp_heap_hint *hint, struct mp_heap *heap)
{
    double blocks = heap->of[MP_OF_HEAP].total.allocated.blocks;
    const struct mp_heap_place *line = owner_of(heap, MP_HEAP_TEMPORARY, TEMPORARIES_SHARE, blocks);
    if (!line || line->figures.temporary < LEAST_TEMPORARIES)
        return;
    char *name = mp_frame_describe(line->frames[0]);
    offer(hint, heap, line->figures.temporary,
          mp_sprintf("%s made %s temporary blocks, each freed before the next was allocated: %s of "
                     "all blocks. One buffer, used again, could replace them.",
                     name,
                     mp_heap_in_words(heap, MP_OF_HEAP, &line->figures, MP_HEAP_TEMPORARY).text,
                     mp_show_percent(fmin(line->figures.temporary / blocks, 1)).text));
    free(name);
}

void mp_gather_heap(struct mp_findings *findings, const struct mp_section *section)
{
    if (!section->heap || section->heap->mode == MP_HEAP_OFF)
        return;
    struct mp_heap_figures total = mp_heap_of_section(section, MP_OF_HEAP);
    struct mp_heap_figures mapped = mp_heap_of_section(section, MP_OF_MAPPINGS);
    double recorded_ns = mp_section_ns(section, (double)section->clock.recorded);
    /* Blocks whose frees were missed would pass for held. */
    bool sees_frees = !mp_heap_misses_frees(section);
    bool died_holding = section->end == MP_END_KILLED && (held_much(&total) || held_much(&mapped));
    bool may_grow = sees_frees && mp_heap_may_grow(section);
    bool has_peak = sees_frees && total.peak.bytes >= LEAST_PEAK_BYTES;
    bool churns =
        total.temporary >= fmax(LEAST_TEMPORARIES, LEAST_TEMPORARIES_PER_NS * recorded_ns) &&
        total.temporary >= TEMPORARIES_SHARE * total.allocated.blocks;
    if (!died_holding && !may_grow && !has_peak && !churns)
        return;
    struct mp_heap *heap =
        mp_heap_new(findings->symbolizer, (struct mp_heap_options){.lines_only = true});
    mp_heap_add(heap, section);
    mp_heap_finish(heap);
    struct mp_heap_hint *hints = findings->heap;
    const struct mp_heap_place *growing = may_grow ? mp_most_growing_line(heap) : NULL;
    if (growing)
        offer(&hints[MP_HINT_GROWTH], heap, mp_heap_growth(heap, &growing->figures).bytes,
              mp_growth_sentence(heap, growing));
    if (died_holding)
        find_holders_at_death(&hints[MP_HINT_DEATH], heap);
    if (has_peak)
        find_owner_of_peak(&hints[MP_HINT_PEAK], heap, growing);
    if (churns)
        find_temporaries(&hints[MP_HINT_TEMPORARIES], heap);
    mp_heap_free(heap);
}

void mp_find_in_heap(struct mp_findings *findings, const struct mp_profile *profile,
                     enum mp_heap_hint_kind kind)
{
    static const struct {
        const char *kind, *command;
    } kinds[] = {[MP_HINT_DEATH] = {"memory_at_death", "heap --sort live"},
                 [MP_HINT_GROWTH] = {"heap_growth", "heap --sort live --stacks"},
                 [MP_HINT_PEAK] = {"heap_peak", "heap"},
                 [MP_HINT_TEMPORARIES] = {"temporaries", "heap --sort temporary"}};
    const struct mp_heap_hint *hint = &findings->heap[kind];
    if (!hint->text)
        return;
    char *command = mp_strdup(kinds[kind].command), *text = NULL;
    if (profile->process_count > 1) {
        mp_append(&command, " --pid %" PRIu64, hint->pid);
        mp_append(&text, "Pid %" PRIu64 ": ", hint->pid);
    }
    mp_append(&text, "%s", hint->text);
    mp_add_finding(findings, kinds[kind].kind, command, text);
    free(command);
}
