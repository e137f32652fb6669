#include "namesakes.h"

#include "base/text.h"
#include "reply.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>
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

/* The path of the unit that a function was compiled in, for the caller to free; or NULL. */
static char *path_of(const struct mp_plan *plan, const struct mp_chosen *function)
{
    Dwarf_Addr bias;
    Dwarf_Attribute attribute;
    Dwarf_Die *unit = dwfl_module_addrdie(plan->object->module, function->symbol->address, &bias);
    const char *name = unit ? dwarf_diename(unit) : NULL;
    if (!name || strcmp(mp_base_name(name), file_of(function)) != 0)
        return NULL;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    char *path;
    bool is_whole = *name == '/' || !folder;
    return asprintf(&path, "%s%s%s", is_whole ? "" : folder, is_whole ? "" : "/", name) < 0 ? NULL
                                                                                            : path;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* How much of distinct paths is a folder that they share; SIZE_MAX if two are equal. Sorts them. */
static size_t shared_folder(char **paths, size_t count)
{
    qsort(paths, count, sizeof *paths, compare_texts);
    for (size_t i = 1; i < count; i++)
        if (!strcmp(paths[i - 1], paths[i]))
            return SIZE_MAX;
    size_t shared = 0;
    for (size_t i = 0; paths[0][i] == paths[count - 1][i]; i++)
        if (paths[0][i] == '/')
            shared = i + 1;
    return shared;
}

/* For functions from files of one name. Unlike an address, a path outlasts a rebuild. */
static void prefer_paths(const struct mp_plan *plan, const struct mp_chosen **family, size_t count,
                         uint32_t *sources)
{
    char **paths = calloc(2 * count, sizeof *paths), **sorted = paths + count;
    if (!paths)
        exit(1);
    size_t known = 0;
    while (known < count && !family[known]->symbol->dynamic_index &&
           (sorted[known] = paths[known] = path_of(plan, family[known])))
        known++;
    size_t shared = known == count ? shared_folder(sorted, count) : SIZE_MAX;
    for (size_t i = 0; i < known; i++) {
        if (shared != SIZE_MAX)
            sources[family[i] - plan->functions] = mp_reply_text("%s", paths[i] + shared);
        free(paths[i]);
    }
    free(paths);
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
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !compare_origins(sorted[first], sorted[end]))
            end++;
        if (end - first > 1 && *file_of(sorted[first]))
            prefer_paths(plan, sorted + first, end - first, sources);
    }
    free(sorted);
    return sources;
}
