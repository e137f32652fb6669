#include "heap/words.h"

#include <stdio.h>

struct mp_shown mp_show_heap_value(double value, enum mp_heap_measure measure)
{
    if (measure == MP_HEAP_TIME)
        return mp_show_ns(value);
    return measure < MP_HEAP_ALLOCATIONS ? mp_show_bytes(round(value))
                                         : mp_show_amount(round(value));
}

struct mp_heap_words mp_heap_in_cell(const struct mp_heap *heap, enum mp_memory_kind kind,
                                     const struct mp_heap_figures *figures,
                                     enum mp_heap_measure measure)
{
    double value = mp_heap_value(figures, measure);
    struct mp_net doubted = {value, mp_heap_error(heap, kind, figures, measure)};
    bool is_estimate =
        heap->of[kind].is_estimated ||
        (measure == MP_HEAP_TIME && (heap->allocating.estimated || figures->shares_time));
    struct mp_heap_words words;
    snprintf(words.text, sizeof words.text, "%s%s", mp_net_mark(doubted, is_estimate),
             mp_show_heap_value(value, measure).text);
    return words;
}

struct mp_heap_words mp_heap_in_words(const struct mp_heap *heap, enum mp_memory_kind kind,
                                      const struct mp_heap_figures *figures,
                                      enum mp_heap_measure measure)
{
    double value = mp_heap_value(figures, measure);
    struct mp_heap_words words;
    if (heap->of[kind].is_estimated)
        snprintf(
            words.text, sizeof words.text, "~%s \u00b1 %s", mp_show_heap_value(value, measure).text,
            mp_show_heap_value(ceil(mp_heap_error(heap, kind, figures, measure)), measure).text);
    else
        snprintf(words.text, sizeof words.text, "%s",
                 measure < MP_HEAP_ALLOCATIONS ? mp_show_bytes(value).text
                                               : mp_show_count(mp_saturate(value)).text);
    return words;
}
