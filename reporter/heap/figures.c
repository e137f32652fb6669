/* Sums of `blocks` records, and how far off sampling may have left them. */
#include "heap/gather.h"

/* More gaps than this pass without any sample once in 100. */
#define UNSEEN_GAPS 4.6
/* An estimate has about this many chances to stray while the live samples are replaced once. */
#define CHANCES_PER_TURNOVER 10
#define LEAST_TIMED_SHARE 0.9
enum { SMALLEST_CLASS = 4 };

/*
 * The dump has the variance of bytes alone. That of blocks follows from the mean size, with an
 * allowance for how much the sizes of a class differ.
 */
static double variance_of_blocks(const struct mp_dump_blocks *blocks, double size)
{
    double count = blocks->allocated.blocks;
    double if_weights_are_equal = count * (count / (double)MP_MAX(blocks->samples, 1U) - 1);
    double spread = blocks->size_class <= SMALLEST_CLASS ? 3 : 1.125;
    return spread * fmax(blocks->allocated.variance / (size * size), if_weights_are_equal);
}

struct mp_heap_figures mp_figures_of_blocks(const struct mp_section *section,
                                            const struct mp_dump_blocks *blocks)
{
    struct mp_heap_figures figures = {.allocated = blocks->allocated,
                                      .peak = blocks->peak,
                                      .temporary = blocks->temporary,
                                      .freed_elsewhere = blocks->freed_elsewhere,
                                      .samples = blocks->samples};
    if (section->end != MP_END_EXEC)
        figures.live = blocks->live;
    figures.held_last = figures.live.bytes;
    memcpy(figures.lifetimes, blocks->lifetimes, sizeof figures.lifetimes);
    for (size_t i = 0; i < MP_CHECKPOINTS; i++)
        figures.held[i] = (double)blocks->held[i];
    if (section->heap->gap && blocks->kind == MP_OF_HEAP && blocks->allocated.blocks > 0) {
        double size = fmax(blocks->allocated.bytes / blocks->allocated.blocks, 1);
        figures.blocks_variance = variance_of_blocks(blocks, size);
        figures.sparsest = 1 / expm1(size / (double)section->heap->gap);
    }
    return figures;
}

static void add_amount(struct mp_dump_amount *to, struct mp_dump_amount more)
{
    to->bytes += more.bytes;
    to->blocks += more.blocks;
    to->variance += more.variance;
}

void mp_heap_figures_add(struct mp_heap_figures *to, const struct mp_heap_figures *more)
{
    add_amount(&to->allocated, more->allocated);
    add_amount(&to->live, more->live);
    add_amount(&to->peak, more->peak);
    for (size_t i = 0; i < MP_CHECKPOINTS; i++)
        to->held[i] += more->held[i];
    for (size_t i = 0; i < MP_LIFETIMES; i++)
        to->lifetimes[i] += more->lifetimes[i];
    to->held_last += more->held_last;
    to->temporary += more->temporary;
    to->freed_elsewhere += more->freed_elsewhere;
    to->samples += more->samples;
    to->blocks_variance += more->blocks_variance;
    to->sparsest = fmax(to->sparsest, more->sparsest);
    to->timed_blocks += more->timed_blocks;
    to->shares_time |= more->shares_time;
    to->time.ns += more->time.ns;
    to->time.error_ns += more->time.error_ns;
}

struct mp_heap_figures mp_heap_of_section(const struct mp_section *section,
                                          enum mp_memory_kind kind)
{
    struct mp_heap_figures sum = {0};
    for (const struct mp_dump_blocks *blocks = section->heap->blocks; blocks;
         blocks = blocks->next) {
        struct mp_heap_figures figures = mp_figures_of_blocks(section, blocks);
        if (blocks->kind == kind)
            mp_heap_figures_add(&sum, &figures);
    }
    return sum;
}

void mp_heap_figures_drop_peak(struct mp_heap_figures *figures)
{
    figures->peak = (struct mp_dump_amount){0};
    figures->held_last = 0;
    memset(figures->held, 0, sizeof figures->held);
}

struct mp_net mp_heap_time(const struct mp_heap_figures *figures)
{
    if (figures->timed_blocks == 0 ||
        figures->timed_blocks < LEAST_TIMED_SHARE * figures->allocated.blocks)
        return (struct mp_net){NAN, NAN};
    return mp_net_clipped(figures->time);
}

double mp_heap_value(const struct mp_heap_figures *figures, enum mp_heap_measure measure)
{
    const double values[] = {[MP_HEAP_PEAK] = figures->peak.bytes,
                             [MP_HEAP_LIVE] = figures->live.bytes,
                             [MP_HEAP_ALLOCATED] = figures->allocated.bytes,
                             [MP_HEAP_ALLOCATIONS] = figures->allocated.blocks,
                             [MP_HEAP_TEMPORARY] = figures->temporary,
                             [MP_HEAP_TIME] = mp_heap_time(figures).ns};
    return values[measure];
}

/* The peak is the luckiest moment of an estimate, so the more moments, the further it strays. */
static double peak_deviations(const struct mp_heap_figures *figures)
{
    double turnovers = figures->allocated.variance / fmax(figures->peak.variance, 1) - 1;
    double chances = fmin(CHANCES_PER_TURNOVER * fmax(turnovers, 0), (double)figures->samples);
    return sqrt(MP_HEAP_DEVIATIONS * MP_HEAP_DEVIATIONS + 2 * log1p(chances));
}

/* The curve's second highest hump may really have been the highest, and by this much. */
static double rivals_lead(const struct mp_heap *heap)
{
    const struct mp_heap_account *account = &heap->of[MP_OF_HEAP];
    double peak = account->total.peak.bytes, highest = 0, rival = 0, hump = 0;
    MP_EACH (moment, heap->curve) {
        hump = fmax(hump, moment->most);
        if (moment->live >= peak / 2 && moment + 1 < heap->curve.items + heap->curve.count)
            continue;
        rival = fmax(rival, fmin(hump, highest));
        highest = fmax(highest, hump);
        hump = 0;
    }
    double variance = fmin(account->gap * rival, account->total.allocated.variance);
    return fmin(rival - peak, 0) + MP_HEAP_DEVIATIONS * sqrt(variance);
}

double mp_heap_error(const struct mp_heap *heap, enum mp_memory_kind kind,
                     const struct mp_heap_figures *figures, enum mp_heap_measure measure)
{
    const struct mp_heap_account *account = &heap->of[kind];
    bool is_total = figures == &heap->of[MP_OF_HEAP].total;
    double unseen = UNSEEN_GAPS * account->gap;
    double blocks =
        MP_HEAP_DEVIATIONS * sqrt(figures->blocks_variance) + UNSEEN_GAPS * figures->sparsest;
    switch (measure) {
    case MP_HEAP_PEAK:
        return fmax(peak_deviations(figures) * sqrt(figures->peak.variance),
                    is_total ? rivals_lead(heap) : 0) +
               unseen + account->lost_bytes;
    case MP_HEAP_LIVE:
        return MP_HEAP_DEVIATIONS * sqrt(figures->live.variance) + unseen + account->lost_bytes;
    case MP_HEAP_ALLOCATED:
        return MP_HEAP_DEVIATIONS * sqrt(figures->allocated.variance) + unseen;
    case MP_HEAP_TIME:
        return mp_heap_time(figures).error_ns;
    default:
        return blocks + (is_total ? heap->unsampled_calls : 0);
    }
}

double mp_heap_share_error(const struct mp_heap *heap, enum mp_memory_kind kind,
                           const struct mp_heap_figures *figures)
{
    return fmin(mp_heap_error(heap, kind, figures, MP_HEAP_ALLOCATIONS) / figures->allocated.blocks,
                1);
}

int mp_heap_typical_lifetime(const struct mp_heap_figures *figures)
{
    double blocks = figures->live.blocks;
    for (size_t i = 0; i < MP_LIFETIMES; i++)
        blocks += figures->lifetimes[i];
    if (blocks == 0)
        return -1;
    int index = 0;
    for (double shorter = 0; index < MP_LIFETIMES; index++)
        if ((shorter += figures->lifetimes[index]) >= blocks / 2)
            break;
    return index;
}
