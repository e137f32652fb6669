#include "heap/trend.h"

#include "heap/words.h"

#define LEAST_AGE_NS 500e6
#define LEAST_GROWTH_BYTES 0x1p20
/* Of the mean rate: growth that has slowed to less is levelling off. */
#define LEAST_PACE 0.4
#define LEAST_SPARE_BYTES 0x1p24
/* Of the run: anything shorter may be a start or an end. */
#define LASTING_SHARE 0.1

enum { MARKS = 4, LAST = MP_CHECKPOINTS - 1 };

/* The checkpoints at about 25%, 50%, 70% and 100% of the latest one's age; and from 60%. */
static const size_t long_marks[MARKS] = {3, 7, 9, LAST},
                    late_marks[MARKS] = {LAST - 3, LAST - 2, LAST - 1, LAST};

/* The standard error of a difference. Blocks that stayed throughout add nothing to it. */
static double noise_between(const struct mp_heap_figures *figures, double from, double to)
{
    double freed = fmax(figures->allocated.bytes - figures->live.bytes, 0);
    double changed = fmin(from + to, fabs(to - from) + 2 * freed);
    return sqrt(changed * figures->live.variance / fmax(figures->live.bytes, 1));
}

static bool rose_surely(const struct mp_heap_figures *figures, size_t since, double deviations)
{
    double from = figures->held[since], to = figures->held[LAST];
    return to - from > deviations * noise_between(figures, from, to);
}

static struct mp_growth growth_over(const size_t marks[MARKS], const struct mp_heap *heap,
                                    const struct mp_heap_figures *figures)
{
    const struct mp_growth none = {0};
    const double *at = heap->checkpoints_ns, *held = figures->held;
    size_t first = marks[0], last = LAST;
    struct mp_growth growth = {held[last] - held[first], at[last] - at[first]};
    if (!heap->has_checkpoints || at[last] - heap->reset_ns < LEAST_AGE_NS || growth.ns <= 0 ||
        growth.bytes < LEAST_GROWTH_BYTES || !rose_surely(figures, first, 3) ||
        !rose_surely(figures, marks[MARKS - 2], 1.5))
        return none;
    double least_rate = LEAST_PACE * growth.bytes / growth.ns;
    for (size_t i = 0; i + 1 < MARKS; i++)
        if (held[marks[i + 1]] - held[marks[i]] < least_rate * (at[marks[i + 1]] - at[marks[i]]))
            return none;
    /* A short end may be a shutdown, which allocates nothing. */
    double end_ns = heap->processes.items[0].elapsed_ns;
    double due = least_rate * fmax(end_ns * (1 - LASTING_SHARE) - at[last], 0);
    double doubt = 2 * noise_between(figures, held[last], figures->held_last);
    double least = due > 0 ? held[last] + due : (1 - LASTING_SHARE) * held[last];
    return figures->held_last + doubt >= least ? growth : none;
}

struct mp_growth mp_heap_growth(const struct mp_heap *heap, const struct mp_heap_figures *figures)
{
    struct mp_growth growth = growth_over(long_marks, heap, figures);
    if (growth.bytes > 0)
        return growth;
    /* The load may have begun late. The tail of a filling cache is small beside what it holds. */
    growth = growth_over(late_marks, heap, figures);
    return growth.bytes >= figures->held[LAST] / 2 ? growth : (struct mp_growth){0};
}

const struct mp_heap_place *mp_most_growing_line(const struct mp_heap *heap)
{
    const struct mp_heap_place *found = NULL;
    double most = 0;
    MP_EACH (line, heap->of[MP_OF_HEAP].lines) {
        double bytes = mp_heap_growth(heap, &(*line)->figures).bytes;
        if (bytes > most) {
            most = bytes;
            found = *line;
        }
    }
    return found;
}

bool mp_heap_may_grow(const struct mp_section *section)
{
    double risen = 0;
    for (const struct mp_dump_blocks *blocks = section->heap->blocks; blocks; blocks = blocks->next)
        if (blocks->live.bytes > 0)
            risen += fmax((double)blocks->held[LAST] - (double)MP_MIN(blocks->held[long_marks[0]],
                                                                      blocks->held[late_marks[0]]),
                          0);
    return risen >= LEAST_GROWTH_BYTES / 2 &&
           mp_section_ns(section, (double)section->clock.elapsed) >= LEAST_AGE_NS;
}

char *mp_growth_sentence(const struct mp_heap *heap, const struct mp_heap_place *line)
{
    struct mp_growth growth = mp_heap_growth(heap, &line->figures);
    char *name = mp_frame_describe(line->frames[0]);
    char *text = mp_sprintf(
        "%s keeps growing, by %s%s a second, and has not levelled off: %s of it is still allocated "
        "after %s. That is how a leak looks, or a cache without a limit.",
        name, line->figures.live.variance > 0 ? "about " : "",
        mp_show_bytes(growth.bytes / growth.ns * 1e9).text,
        mp_heap_in_words(heap, MP_OF_HEAP, &line->figures, MP_HEAP_LIVE).text,
        mp_show_ns(heap->processes.items[0].elapsed_ns).text);
    free(name);
    return text;
}

double mp_resident_near(const struct mp_heap *heap, const struct mp_heap_moment *moment)
{
    enum { MOST_POINTS_BACK = 6 };
    for (int i = 0; i < MOST_POINTS_BACK && isnan(moment->resident) && moment > heap->curve.items;
         i++)
        moment--;
    return moment->resident;
}

/* Resident memory that no block accounts for. */
struct spare {
    const struct mp_heap_moment *moment; /* the latest with much of it, or NULL */
    double bytes, freed_bytes;           /* then; the second since the heap's highest */
    double ns;                           /* for which there was much */
    bool is_current;
};

static struct spare find_spare(const struct mp_heap *heap)
{
    const struct mp_heap_account *account = &heap->of[MP_OF_HEAP];
    double error = mp_heap_error(heap, MP_OF_HEAP, &account->total, MP_HEAP_PEAK);
    /* A process that had blocks before starts with their memory. */
    double base = heap->had_blocks ? NAN : 0, highest = 0;
    struct spare spare = {0};
    MP_EACH (moment, heap->curve) {
        highest = fmax(highest, moment->most);
        if (spare.is_current)
            spare.ns += moment->at_ns - moment[-1].at_ns;
        if (isnan(moment->anonymous))
            continue;
        double bytes = moment->anonymous - moment->mapped - moment->live;
        base = isnan(base) ? fmax(bytes, 0) : base;
        bytes -= base;
        spare.is_current = bytes - error >= fmax(LEAST_SPARE_BYTES, moment->live);
        if (spare.is_current)
            spare = (struct spare){moment, bytes, highest - moment->live - error, spare.ns, true};
    }
    return spare;
}

static struct mp_heap_verdict verdict_on_spare(const struct mp_heap *heap)
{
    struct spare spare = find_spare(heap);
    if (!spare.moment)
        return (struct mp_heap_verdict){0};
    const struct mp_heap_process *process = &heap->processes.items[0];
    /* A program that frees its memory on the way out leaves much, and it does not matter. */
    if (spare.ns < LASTING_SHARE * process->elapsed_ns &&
        (!spare.is_current || process->end == MP_END_EXIT))
        return (struct mp_heap_verdict){0};
    char *text = mp_sprintf(
        "At %s, %s%s were in blocks, yet %s were resident. ", mp_show_ns(spare.moment->at_ns).text,
        heap->of[MP_OF_HEAP].is_estimated ? "about " : "", mp_show_bytes(spare.moment->live).text,
        mp_show_bytes(spare.moment->resident).text);
    if (spare.freed_bytes >= spare.bytes / 2) {
        mp_append(&text,
                  "The allocator keeps what the program has freed: that is how fragmentation "
                  "looks, not a leak. 'monitorprof compare' tries other allocators.");
        return (struct mp_heap_verdict){"fragmentation", text};
    }
    mp_append(&text,
              "Freed blocks cannot explain that, so the rest is the allocator's overhead, stacks, "
              "static data%s.",
              heap->of[MP_OF_MAPPINGS].is_measured ? " or mappings that were not seen"
                                                   : " or mappings, which -f @alloc,@mmap shows");
    return (struct mp_heap_verdict){"outside", text};
}

struct mp_heap_verdict mp_heap_verdict(const struct mp_heap *heap)
{
    const struct mp_heap_place *line = mp_most_growing_line(heap);
    return line ? (struct mp_heap_verdict){"growth", mp_growth_sentence(heap, line)}
                : verdict_on_spare(heap);
}
