#include "model/filter.h"

#include "cli/messages.h"
#include "elf/demangle.h"
#include "patterns/patterns.h"
#include "patterns/set_files.h"
#include "profile/catalog.h"

static const char *with_set_files(const char *option, const char *patterns)
{
    /* Until the command ends. */
    static mp_strings kept;
    if (!mp_names_set_file(patterns))
        return patterns;
    struct mp_expansion *expansion = mp_allocate(1, sizeof *expansion);
    mp_expand_set_files(patterns, "", expansion);
    if (*expansion->message)
        mp_die("%s: %s", option, expansion->message);
    patterns = *MP_PUSH(kept) = mp_strdup(expansion->patterns);
    free(expansion);
    return patterns;
}

const char *mp_check_patterns(const char *option, const char *given)
{
    const char *patterns = with_set_files(option, given), *cursor = patterns;
    for (struct mp_pattern pattern; mp_patterns_next(&cursor, &pattern);)
        if (pattern.fault)
            mp_die("%s: '%.*s' %s", option, (int)pattern.text.length, pattern.text.at,
                   pattern.fault);
    return patterns;
}

static bool in_set(const struct mp_set *set, const struct mp_function_names *names)
{
    const char *members = set->members;
    for (struct mp_pattern member; members && mp_patterns_next(&members, &member);)
        if (mp_pattern_matches_name(&member, names))
            return true;
    for (size_t i = 0; i < MP_CATALOG_SIZE; i++)
        if (!strcmp(mp_catalog[i].name, names->symbol))
            return !strcmp(mp_catalog[i].set, set->name);
    return false;
}

bool mp_patterns_choose(const char *patterns, const struct mp_measured *function)
{
    char *qualified = mp_demangle_qualified(function->name);
    char *demangled = mp_demangle(function->name);
    struct mp_function_names names = {function->name, demangled ? demangled : function->name,
                                      qualified, NULL};
    bool chosen = mp_patterns_imply_default(patterns), left_out = false;
    for (struct mp_pattern pattern; mp_patterns_next(&patterns, &pattern);) {
        bool matches =
            mp_pattern_matches_object(&pattern, function->object) &&
            (pattern.set ? in_set(pattern.set, &names) : mp_pattern_matches_name(&pattern, &names));
        chosen |= matches && !pattern.excludes;
        left_out |= matches && pattern.excludes;
    }
    free(qualified);
    free(demangled);
    return chosen && !left_out;
}
