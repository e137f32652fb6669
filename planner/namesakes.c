#include "namesakes.h"

#include "base/text.h"
#include "reply.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *file_of(const struct mp_chosen *function)
{
    return function->symbol->file ? mp_base_name(function->symbol->file) : "";
}

static int compare_names(const struct mp_chosen *a, const struct mp_chosen *b)
{
    return strcmp(a->symbol->name, b->symbol->name);
}

static int compare_origins(const struct mp_chosen *a, const struct mp_chosen *b)
{
    int order = compare_names(a, b);
    return order ? order : strcmp(file_of(a), file_of(b));
}

static int compare_pointers(const void *a, const void *b)
{
    return compare_origins(*(const struct mp_chosen *const *)a,
                           *(const struct mp_chosen *const *)b);
}

static bool has_equal_neighbour(const struct mp_chosen **sorted, size_t count, size_t at,
                                int (*compare)(const struct mp_chosen *, const struct mp_chosen *))
{
    return (at > 0 && !compare(sorted[at - 1], sorted[at])) ||
           (at + 1 < count && !compare(sorted[at], sorted[at + 1]));
}

uint32_t *mp_write_sources(const struct mp_plan *plan)
{
    size_t count = plan->function_count;
    uint32_t *sources = calloc(count + 1, sizeof *sources), none = mp_reply_text("%s", "");
    const struct mp_chosen **sorted = calloc(count + 1, sizeof(struct mp_chosen *));
    if (!sources || !sorted)
        exit(1);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &plan->functions[i];
    qsort(sorted, count, sizeof(struct mp_chosen *), compare_pointers);
    for (size_t i = 0; i < count; i++) {
        const struct mp_chosen *function = sorted[i];
        const char *file = file_of(function);
        uint32_t *source = &sources[function - plan->functions];
        /* Exports of one name are versions of one function. */
        if (function->symbol->dynamic_index ||
            !has_equal_neighbour(sorted, count, i, compare_names))
            *source = none;
        else if (*file && !has_equal_neighbour(sorted, count, i, compare_origins))
            *source = mp_reply_text("%s", file);
        else
            *source =
                mp_reply_text("%s%s0x%" PRIx64, file, *file ? " " : "", function->symbol->address);
    }
    free(sorted);
    return sources;
}
