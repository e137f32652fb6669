#include "model/namesakes.h"

#include "elf/demangle.h"
#include "model/builder.h"
#include "symbols/symbolizer.h"

void mp_settle_names(struct mp_profile *profile, struct mp_copies *copies)
{
    mp_join_copies(profile, copies);
    const struct mp_profile_options *options = &profile->options;
    if (!options->by[MP_BY_CALLER] && !options->by[MP_BY_ORIGIN] && !options->with_paths)
        return;
    mp_symbolizer_label(options->symbolizer);
    MP_EACH (function, profile->functions) {
        mp_breakdown_relabel(&(*function)->by[MP_BY_CALLER]);
        mp_breakdown_relabel(&(*function)->by[MP_BY_ORIGIN]);
    }
}

static int compare_functions(const void *left, const void *right)
{
    const struct mp_measured *a = *(struct mp_measured *const *)left;
    const struct mp_measured *b = *(struct mp_measured *const *)right;
    int order = strcmp(a->readable, b->readable);
    order = order ? order : strcmp(a->object, b->object);
    return order ? order : strcmp(a->identity, b->identity);
}

typedef struct mp_measured **place;

/* Functions that follow `first` and read the same, and if so asked share its object. */
static place end_of_namesakes(place first, place end, bool in_one_object)
{
    place at = first;
    while (at < end && !strcmp((*at)->readable, (*first)->readable) &&
           (!in_one_object || !strcmp((*at)->object, (*first)->object)))
        at++;
    return at;
}

static void add_part(char **text, const char *part)
{
    if (*part)
        mp_append(text, "%s%s", *text ? " in " : "", part);
}

char *mp_symbol_instance(const char *symbol)
{
    char *hash = mp_rust_hash(symbol);
    if (!hash)
        return mp_strdup(symbol);
    /* With the suffix of a clone. */
    mp_append(&hash, "%s", strstr(symbol, hash) + strlen(hash) + strlen("E"));
    return hash;
}

/* Those that read the same and have one object name. */
static void qualify(place first, place end, bool among_objects)
{
    bool among_symbols = false, among_folders = false;
    for (place at = first; at < end; at++) {
        among_symbols |= strcmp((*first)->name, (*at)->name) != 0;
        among_folders |= strcmp((*first)->folder, (*at)->folder) != 0;
    }
    for (place at = first; at < end; at++) {
        struct mp_measured *function = *at;
        if (among_symbols)
            function->qualifier = mp_symbol_instance(function->name);
        add_part(&function->qualifier, function->source);
        if (among_folders)
            add_part(&function->qualifier, function->folder);
        if (function->qualifier)
            mp_append(&function->readable, " (%s)", function->qualifier);
        if (among_objects)
            add_part(&function->qualifier, function->object);
    }
}

void mp_tell_namesakes_apart(struct mp_profile *profile)
{
    if (!profile->functions.count)
        return;
    MP_SORT(profile->functions, compare_functions);
    place end = profile->functions.items + profile->functions.count;
    for (place first = profile->functions.items, last; first < end; first = last) {
        last = end_of_namesakes(first, end, false);
        for (place at = first, next; at < last; at = next) {
            next = end_of_namesakes(at, last, true);
            qualify(at, next, at != first || next != last);
        }
    }
}

char *mp_function_label(const struct mp_measured *function)
{
    char *label = mp_demangle(function->name);
    label = label ? label : mp_strdup(function->name);
    if (function->qualifier)
        mp_append(&label, " (%s)", function->qualifier);
    return label;
}
