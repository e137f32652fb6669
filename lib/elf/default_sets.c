#include "elf/default_sets.h"

#include "base/compiler.h"
#include "base/text.h"
#include "patterns/allocators.h"

#include <fnmatch.h>
#include <string.h>

/* As under -Bsymbolic-functions: the loader never binds the object's own calls to the wrapper. */
static bool keeps_to_itself(const struct mp_elf_object *object, const char *name)
{
    for (size_t i = 0; i < object->slot_count; i++)
        if (object->slots[i].name && !strcmp(object->slots[i].name, name))
            return false;
    for (size_t i = 0; i < object->symbol_count; i++)
        if (object->symbols[i].dynamic_index && !strcmp(object->symbols[i].name, name))
            return true;
    return false;
}

struct mp_default_sets mp_default_sets_for(const char *setting, const struct mp_elf_object *object,
                                           const uint64_t wrapped[MP_CATALOG_SIZE])
{
    struct mp_default_sets sets = {.setting = setting, .object = object, .wrapped = wrapped};
    for (size_t i = 0; i < object->symbol_count && !sets.has_allocator; i++)
        sets.has_allocator = mp_marks_an_allocator(object->symbols[i].name);
    sets.wants_allocator =
        sets.has_allocator && mp_patterns_select_set(setting, MP_SET_ALLOC, object->path);
    sets.binds_itself = !mp_is_allocator_library(object->path) &&
                        (keeps_to_itself(object, "malloc") || keeps_to_itself(object, "_Znwm"));
    return sets;
}

static struct mp_purpose catalog_purpose(unsigned probe)
{
    static const uint8_t sizes[MP_CATALOG_SIZE][2] = {
        [MP_PROBE_calloc] = {1, 2},       [MP_PROBE_realloc] = {2},
        [MP_PROBE_reallocarray] = {2, 3}, [MP_PROBE_posix_memalign] = {3},
        [MP_PROBE_aligned_alloc] = {2},   [MP_PROBE_memalign] = {2}};
    return (struct mp_purpose){mp_catalog[probe].role, MP_MAX(sizes[probe][0], 1), sizes[probe][1]};
}

/* Whether its object calls the allocator without the wrappers. */
static bool is_linked_in(const struct mp_default_sets *sets, const struct mp_elf_symbol *alias,
                         unsigned probe)
{
    return mp_catalog_allocates(probe) && !sets->object->is_loader &&
           (sets->object->is_program || sets->binds_itself || !alias->dynamic_index);
}

static bool apply_catalog(const struct mp_default_sets *sets, struct mp_chosen *function)
{
    const struct mp_elf_object *object = sets->object;
    const struct mp_elf_symbol *best = NULL;
    unsigned best_probe = 0, best_rank = UINT32_MAX;
    bool is_wrapped = false;
    for (size_t i = 0; i < function->alias_count; i++) {
        const struct mp_elf_symbol *alias = &function->aliases[i];
        unsigned probe = mp_catalog_find(alias->name);
        if (probe == MP_CATALOG_SIZE ||
            !(alias->dynamic_index || is_linked_in(sets, alias, probe)) ||
            !mp_patterns_select_catalog(sets->setting, probe, object->path))
            continue;
        uint64_t next = alias->dynamic_index ? sets->wrapped[probe] : 0;
        if (next == MP_WRAPPED_LATER && (object->is_program || sets->binds_itself))
            next = 0;
        if (next && next != alias->address)
            return false;
        /* One that a wrapper calls, then the one that was named, then the plainest. */
        unsigned rank = (2 * !next + (alias != function->symbol)) * MP_CATALOG_SIZE + probe;
        if ((next || function->wish || is_linked_in(sets, alias, probe)) && rank < best_rank) {
            best = alias;
            best_probe = probe;
            best_rank = rank;
            is_wrapped = next;
        }
    }
    if (!best)
        return true;
    function->by_set = !function->wish;
    if (is_wrapped || function->by_set)
        function->symbol = best;
    if (is_wrapped || !function->purpose.role)
        function->purpose = catalog_purpose(best_probe);
    if (is_wrapped)
        function->catalog = best_probe;
    function->is_linked_in = is_linked_in(sets, best, best_probe);
    return true;
}

static const struct mp_elf_symbol *plainest_entry(const struct mp_chosen *function)
{
    const struct mp_elf_symbol *best = NULL;
    unsigned best_rank = UINT32_MAX;
    for (size_t i = 0; i < function->alias_count; i++) {
        unsigned rank = mp_allocator_entry(function->aliases[i].name, NULL);
        if (rank && rank < best_rank) {
            best = &function->aliases[i];
            best_rank = rank;
        }
    }
    return best;
}

bool mp_apply_default_sets(const struct mp_default_sets *sets, struct mp_chosen *function)
{
    const struct mp_elf_symbol *entry = function->symbol;
    if (!entry && sets->wants_allocator)
        entry = plainest_entry(function);
    if (!apply_catalog(sets, function))
        return false;
    struct mp_purpose purpose;
    if (!entry || !sets->has_allocator || !mp_allocator_entry(entry->name, &purpose))
        return true;
    function->by_set = function->is_allocator_entry = !function->wish;
    function->has_own_row = function->catalog != MP_CATALOG_SIZE;
    if (function->has_own_row || !function->symbol)
        function->symbol = entry;
    if (!function->purpose.role)
        function->purpose = purpose;
    return true;
}

bool mp_is_allocator_library(const char *path)
{
    return !fnmatch("lib??malloc*", mp_base_name(path), 0);
}
