#include "common/terminal.h"
#include "common/text.h"
#include "common/units.h"
#include "heap/trend.h"
#include "heap/views.h"
#include "render/histogram.h"

enum { LIVE, MAPPED, RESIDENT, CURVES };
enum { CURVE_CELLS = 60 };

/* Each cell has the highest value in it. A value holds until the next point. */
static void fill_curves(const struct mp_heap *heap, double cells[CURVES][CURVE_CELLS])
{
    const struct mp_heap_moment *moment = heap->curve.items, *end = moment + heap->curve.count;
    double from_ns = fmin(heap->reset_ns, moment->at_ns), span_ns = end[-1].at_ns - from_ns;
    double carried[CURVES] = {NAN, NAN, NAN};
    for (int cell = 0; cell < CURVE_CELLS; cell++) {
        double until_ns =
            cell + 1 < CURVE_CELLS ? from_ns + span_ns * (cell + 1) / CURVE_CELLS : INFINITY;
        for (int curve = 0; curve < CURVES; curve++)
            cells[curve][cell] = carried[curve];
        for (; moment < end && moment->at_ns <= until_ns; moment++) {
            const double values[CURVES] = {moment->live, moment->mapped, moment->resident};
            for (int curve = 0; curve < CURVES; curve++) {
                cells[curve][cell] = fmax(cells[curve][cell], values[curve]);
                carried[curve] = curve == RESIDENT ? mp_resident_near(heap, moment) : values[curve];
            }
            /* Activity adds points, so a spike between two came soon after the first. */
            if (moment + 1 < end && moment[1].most > moment[1].live)
                cells[LIVE][cell] = fmax(cells[LIVE][cell], moment[1].most);
            if (moment == heap->curve.items)
                cells[LIVE][cell] = moment->most;
        }
    }
}

static void print_curves(FILE *out, const struct mp_heap *heap)
{
    static const char *const names[] = {"in blocks", "mapped", "resident"};
    if (heap->curve.count < 3)
        return;
    double cells[CURVES][CURVE_CELLS], highest[CURVES] = {NAN, NAN, NAN}, top = 0;
    fill_curves(heap, cells);
    for (int curve = 0; curve < CURVES; curve++) {
        for (int cell = 0; cell < CURVE_CELLS; cell++)
            highest[curve] = fmax(highest[curve], cells[curve][cell]);
        top = fmax(top, highest[curve]);
    }
    mp_print_heading(out, "From %s to %s", mp_show_ns(heap->reset_ns).text,
                     mp_show_ns(heap->curve.items[heap->curve.count - 1].at_ns).text);
    for (int curve = 0; curve < CURVES; curve++) {
        if (isnan(highest[curve]))
            fprintf(out, "%-9s not known: /proc/self/statm could not be read\n", names[curve]);
        else if (curve != MAPPED || highest[curve] > 0)
            fprintf(out, "%-9s %s to %s%s\n", names[curve],
                    mp_levels(cells[curve], CURVE_CELLS, top).text,
                    curve == LIVE && heap->of[MP_OF_HEAP].is_estimated ? "~" : "",
                    mp_show_bytes(highest[curve]).text);
    }
    if (!isnan(highest[RESIDENT]) &&
        isnan(mp_resident_near(heap, heap->curve.items + heap->curve.count - 1)))
        fputs("The resident set was not read where its curve is blank, and may have been higher.\n",
              out);
}

void mp_heap_trend_text(FILE *out, const struct mp_heap *heap)
{
    print_curves(out, heap);
    struct mp_heap_verdict verdict = mp_heap_verdict(heap);
    if (verdict.kind)
        mp_print_wrapped(out, 0, "%s", verdict.text);
    free(verdict.text);
}
