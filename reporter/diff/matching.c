#include "diff/matching.h"

#include "elf/demangle.h"
#include "model/namesakes.h"
#include "symbols/symbolizer.h"

#include <ctype.h>

enum { BEFORE = 1, AFTER = 2, BOTH = BEFORE | AFTER };

/* A function of one run. */
struct entry {
    struct mp_measured *function;
    char *name, *path, *instance;
    unsigned side;
};
typedef MP_VECTOR(struct entry) entries;

static struct mp_namesake namesake_of(const struct entry *entry)
{
    return (struct mp_namesake){.name = entry->name,
                                .file = "",
                                .object = entry->path,
                                .build = entry->path,
                                .instance = entry->instance,
                                .family = "",
                                .start = (uintptr_t)entry->function};
}

static void add_functions(entries *all, struct mp_needs **needs, const struct mp_profile *profile,
                          unsigned side)
{
    mp_namesakes namesakes = {0};
    MP_EACH (each, profile->functions) {
        struct mp_measured *function = *each;
        char *demangled = mp_demangle(function->name);
        struct entry *entry = MP_PUSH(*all);
        *entry = (struct entry){
            .function = function,
            .name = mp_sprintf("%s\n%s", demangled ? demangled : function->name, function->source),
            /* An allocator is one function, whichever library has it. */
            .path = function->binding == MP_BINDING_PRELOAD
                        ? mp_strdup("")
                        : mp_sprintf("%s%s", function->folder, function->object),
            .instance = mp_symbol_instance(function->name),
            .side = side};
        *MP_PUSH(namesakes) = namesake_of(entry);
        free(demangled);
    }
    mp_compare_namesakes(needs, &namesakes);
}

static void compare_callers(const struct mp_profile *profile)
{
    MP_VECTOR(const struct mp_stack *) stacks = {0};
    MP_EACH (function, profile->functions)
        MP_EACH (group, (*function)->by[MP_BY_CALLER].groups)
            if ((*group)->stack)
                *MP_PUSH(stacks) = (*group)->stack;
    if (stacks.count)
        mp_symbolizer_compare(profile->options.symbolizer, stacks.items, stacks.count);
    free(stacks.items);
}

static void qualify(const struct entry *entry, struct mp_needs *needs)
{
    struct mp_measured *function = entry->function;
    struct mp_namesake namesake = namesake_of(entry);
    struct mp_distinction distinction = mp_distinction_of(needs, &namesake);
    distinction.file = *function->source ? function->source : NULL;
    free(function->qualifier);
    function->qualifier = mp_qualifier(distinction);
}

static const char *qualifier_of(const struct entry *entry)
{
    return entry->function->qualifier ? entry->function->qualifier : "";
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = strcmp(a->function->name, b->function->name);
    return order ? order : strcmp(qualifier_of(a), qualifier_of(b));
}

/* Gives each entry the sides on which its label occurs. */
static void find_counterparts(struct entry *first, const struct entry *end)
{
    for (struct entry *next = first; first < end;) {
        unsigned sides = 0;
        for (; next < end && !compare_entries(first, next); next++)
            sides |= next->side;
        for (; first < next; first++)
            first->side = sides;
    }
}

/* Among those of one name. Their sum still compares, if not which of them became which. */
static void pool_unmatched(struct entry *first, const struct entry *end, mp_strings *notes)
{
    unsigned unmatched = 0;
    for (const struct entry *each = first; each < end; each++)
        unmatched |= each->side == BOTH ? 0 : each->side;
    if (unmatched != BOTH)
        return;
    for (struct entry *each = first; each < end; each++) {
        if (each->side == BOTH)
            continue;
        free(each->function->qualifier);
        each->function->qualifier = NULL;
    }
    *MP_PUSH(*notes) = mp_sprintf("Functions named %.*s that have no match on the other side are "
                                  "added up under that name.",
                                  (int)strcspn(first->name, "\n"), first->name);
}

static void match(entries *all, mp_strings *notes)
{
    if (!all->count)
        return;
    MP_SORT(*all, compare_entries);
    struct entry *end = all->items + all->count;
    for (struct entry *first = all->items, *next = first; first < end; first = next) {
        while (next < end && !strcmp(first->function->name, next->function->name))
            next++;
        find_counterparts(first, next);
        pool_unmatched(first, next, notes);
    }
    bool by_order = false;
    MP_EACH (entry, *all)
        by_order |= entry->side == BOTH && strchr(entry->function->source, '#') &&
                    mp_stats_calls(&entry->function->stats);
    if (by_order)
        *MP_PUSH(*notes) = mp_strdup("Functions numbered with # are matched by their order in the "
                                     "binary, which holds if it was linked in the same order.");
}

void mp_match_names(const mp_profiles *before, const mp_profiles *after, mp_strings *notes)
{
    entries all = {0};
    struct mp_needs *needs = NULL;
    for (unsigned side = BEFORE; side <= AFTER; side++)
        MP_EACH (profile, *(side == BEFORE ? before : after)) {
            add_functions(&all, &needs, *profile, side);
            compare_callers(*profile);
        }
    MP_EACH (entry, all)
        qualify(entry, needs);
    if (all.count)
        match(&all, notes);
    MP_EACH (entry, all) {
        free(entry->name);
        free(entry->path);
        free(entry->instance);
    }
    free(all.items);
    mp_needs_free(needs);
}

char *mp_lasting_site_name(const struct mp_stack *stack, bool qualified)
{
    char *name = NULL;
    for (size_t i = stack->caller; i < stack->count; i++) {
        const struct mp_named_frame *frame = &stack->frames[i];
        if (name && frame->shim)
            continue;
        const char *word = qualified         ? frame->lasting_label
                           : frame->has_name ? frame->name
                                             : frame->object;
        mp_append(&name, "%s%s", name ? " < " : "", word && *word ? word : "(generated code)");
    }
    return name ? name : mp_strdup(stack->key);
}

char *mp_lasting_variable_name(const char *name)
{
    static const char *const endings[] = {"+0x", " at 0x", ".llvm.", ".lto_priv."};
    char *bare = mp_strdup(name), *end;
    for (size_t i = 0; i < MP_COUNT(endings); i++)
        if ((end = strstr(bare, endings[i])))
            *end = '\0';
    end = strrchr(bare, '.');
    if (end && isdigit((unsigned char)end[1]) && !end[1 + strspn(end + 1, "0123456789")])
        *end = '\0';
    return bare;
}
