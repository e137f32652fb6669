#include "elf/spellings.h"

#include "base/text.h"
#include "elf/demangle.h"
#include "elf/libc_names.h"
#include "elf/names.h"
#include "patterns/allocators.h"
#include "profile/catalog.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_rust(const char *symbol)
{
    const size_t hash_digits = 16;
    if (mp_after(symbol, "_R"))
        return true;
    for (const char *hash = symbol; (hash = strstr(hash, "17h")); hash++)
        if (strspn(hash + strlen("17h"), "0123456789abcdef") == hash_digits)
            return true;
    return false;
}

/*
 * An impl block in a path: <TYPE>, <TYPE as TRAIT>, or in the older mangling <impl TRAIT for TYPE>.
 */
struct impl {
    struct mp_span type, trait;
    const char *rest;
};

static bool find_impl(const char *name, struct impl *impl)
{
    const char *open = *name == '<' ? name : strstr(name, "::<impl ");
    if (!open)
        return false;
    open += *open == '<' ? 0 : strlen("::");
    bool older = mp_after(open, "<impl ");
    const char *start = open + (older ? strlen("<impl ") : 1), *between = older ? " for " : " as ";
    const char *at = start, *middle = NULL;
    for (int depth = 1; *at && (depth += (*at == '<') - (*at == '>' && at[-1] != '-')); at++)
        if (depth == 1 && !middle && mp_after(at, between))
            middle = at;
    if (!*at)
        return false;
    struct mp_span first = {start, (middle ? middle : at) - start}, second = {at, 0};
    if (middle)
        second = (struct mp_span){middle + strlen(between), at - middle - strlen(between)};
    *impl = older && middle ? (struct impl){second, first, at + 1}
                            : (struct impl){first, second, at + 1};
    return true;
}

static char *joined(struct mp_span start, const char *rest)
{
    char *name;
    return asprintf(&name, "%.*s%s", (int)start.length, start.at, rest) < 0 ? NULL : name;
}

/* The older mangling does not number closures: {closure#0} is {{closure}}, which is no longer. */
static char *plain_rust_name(const char *name)
{
    char *plain = name ? mp_plain_name(name) : NULL;
    for (char *at = plain, *end;
         at && (at = strstr(at, "{closure#")) && (end = strchr(at, '}')) && end[-1] != '#';) {
        at = mempcpy(at, "{{closure}}", strlen("{{closure}}"));
        memmove(at, end + 1, strlen(end + 1) + 1);
    }
    return plain;
}

static void spell_rust(struct mp_spellings *spellings)
{
    const char *qualified = spellings->names.qualified;
    struct impl impl;
    if (find_impl(qualified, &impl) && impl.trait.length) {
        char *by_trait = joined(impl.trait, impl.rest);
        spellings->by_trait = plain_rust_name(by_trait);
        free(by_trait);
    }
    /* A type that is declared in a method has that method's impl in its own path. */
    char *by_type = NULL;
    while (find_impl(by_type ? by_type : qualified, &impl)) {
        char *unwrapped = joined(impl.type, impl.rest);
        free(by_type);
        if (!(by_type = unwrapped))
            break;
    }
    spellings->by_type = by_type;
    spellings->by_impl = by_type ? plain_rust_name(qualified) : NULL;
    spellings->names.plain = plain_rust_name(by_type ? by_type : qualified);
}

struct mp_spellings mp_spell(const char *symbol, bool with_signature)
{
    struct mp_spellings spellings = {
        .names = {.symbol = symbol, .qualified = mp_demangle_qualified(symbol)}};
    if (!spellings.names.qualified)
        return spellings;
    spellings.names.signature = with_signature ? mp_signature(symbol) : NULL;
    if (is_rust(symbol))
        spell_rust(&spellings);
    else
        spellings.names.plain = mp_plain_name(spellings.names.qualified);
    return spellings;
}

void mp_spellings_free(struct mp_spellings *spellings)
{
    free((char *)spellings->names.signature);
    free((char *)spellings->names.qualified);
    free((char *)spellings->names.plain);
    free(spellings->by_type);
    free(spellings->by_impl);
    free(spellings->by_trait);
}

static bool matches(struct mp_span glob, const char *name)
{
    return name && mp_glob_matches(glob, (struct mp_span){name, strlen(name)});
}

/* Whether it has no wildcard before the name's last part: core::* is not every impl of Drop. */
static bool spells_path(struct mp_span glob, const char *name)
{
    size_t same = 0;
    while (same < glob.length && glob.at[same] == name[same])
        same++;
    return !strchr(name + same, ':');
}

bool mp_spellings_match(const struct mp_spellings *spellings, const struct mp_pattern *pattern,
                        const char *bare)
{
    struct mp_span glob = pattern->name;
    return mp_pattern_matches_name(pattern, &spellings->names) ||
           matches(glob, spellings->by_type) || matches(glob, spellings->by_impl) ||
           (matches(glob, spellings->by_trait) && spells_path(glob, spellings->by_trait)) ||
           (bare && mp_after(spellings->names.symbol, "_R") &&
            mp_spellings_match(spellings, &(struct mp_pattern){.name = {bare, strlen(bare)}},
                               NULL));
}

/* A type has a path, or is a word such as u32; only a parameter starts with a capital. */
static size_t length_of_parameters(const char *at, const char *end)
{
    for (const char *next = at; next < end && (*next == (next == at ? '<' : ','));) {
        for (next++; next < end && *next == ' ';)
            next++;
        if (next == end || !isupper((unsigned char)*next))
            return 0;
        while (next < end && (isalnum((unsigned char)*next) || *next == '_'))
            next++;
        if (next < end && *next == '>')
            return next + 1 - at;
    }
    return 0;
}

char *mp_without_type_parameters(struct mp_span name)
{
    char *bare = calloc(name.length + 1, 1);
    size_t length = 0;
    for (const char *at = name.at, *end = at + name.length; bare && at < end;) {
        size_t skipped = at > name.at ? length_of_parameters(at, end) : 0;
        if (!skipped)
            bare[length++] = *at++;
        else if (length > strlen("::") && bare[length - 1] == ':')
            length -= strlen("::");
        at += skipped;
    }
    if (bare && length < name.length) {
        bare[length] = '\0';
        return bare;
    }
    free(bare);
    return NULL;
}

static bool set_covers(const struct mp_set *set, const char *symbol)
{
    const char *members = set->members;
    for (struct mp_pattern member; mp_patterns_next(&members, &member);)
        if (mp_pattern_matches_name(&member, &(struct mp_function_names){.symbol = symbol}))
            return true;
    unsigned probe = mp_catalog_find(symbol);
    if (probe < MP_CATALOG_SIZE)
        return !strcmp(mp_catalog[probe].set, set->name);
    return set == &mp_sets[MP_SET_ALLOC] && mp_allocator_entry(symbol, NULL);
}

static bool name_covers(const struct mp_pattern *pattern, const char *symbol)
{
    struct mp_spellings spellings = mp_spell(symbol, true);
    char *bare = mp_without_type_parameters(pattern->name);
    bool covers = mp_spellings_match(&spellings, pattern, bare);
    free(bare);
    mp_spellings_free(&spellings);
    return covers;
}

bool mp_pattern_covers(const struct mp_pattern *pattern, const char *symbol, const char *object)
{
    if (!mp_pattern_matches_object(pattern, object))
        return false;
    for (struct mp_libc_name before;; symbol = before.text) {
        if (pattern->set ? set_covers(pattern->set, symbol) : name_covers(pattern, symbol))
            return true;
        if (!mp_is_glibc(object) || !mp_libc_name_before(symbol, &before))
            return false;
    }
}
