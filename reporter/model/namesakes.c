#include "model/namesakes.h"

static int compare_identities(const void *a, const void *b)
{
    return strcmp((*(struct mp_measured *const *)a)->identity,
                  (*(struct mp_measured *const *)b)->identity);
}

typedef struct mp_measured **place;

/* Functions that follow `first` and share its name, and if so asked its object. */
static place end_of_namesakes(place first, place end, bool in_one_object)
{
    place at = first;
    while (at < end && !strcmp((*at)->name, (*first)->name) &&
           (!in_one_object || !strcmp((*at)->object, (*first)->object)))
        at++;
    return at;
}

static void add_part(char **text, const char *first, const char *second)
{
    if (*first || *second)
        mp_append(text, "%s%s%s", *text ? " in " : "", first, second);
}

/* Those of one name and object name, which are sorted by folder. */
static void qualify(place first, place end, bool among_objects)
{
    bool among_folders = strcmp((*first)->folder, end[-1]->folder) != 0;
    for (place at = first; at < end; at++) {
        struct mp_measured *function = *at;
        add_part(&function->qualifier, function->source, "");
        if (among_folders && *function->folder)
            add_part(&function->qualifier, function->folder, "");
        if (function->qualifier)
            mp_append(&function->readable, " (%s)", function->qualifier);
        /* An allocator is one function, whichever library has it. */
        if (among_objects && function->binding != MP_BINDING_PRELOAD)
            add_part(&function->qualifier, function->object, "");
    }
}

void mp_tell_namesakes_apart(struct mp_profile *profile)
{
    MP_SORT(profile->functions, compare_identities);
    place end = profile->functions.items + profile->functions.count;
    for (place first = profile->functions.items, last; first < end; first = last) {
        last = end_of_namesakes(first, end, false);
        for (place at = first, next; at < last; at = next) {
            next = end_of_namesakes(at, last, true);
            qualify(at, next, at != first || next != last);
        }
    }
}
