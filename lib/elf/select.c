#include "elf/select.h"

#include "base/compiler.h"
#include "base/text.h"
#include "elf/default_sets.h"
#include "elf/forwarding.h"
#include "elf/libc_names.h"
#include "elf/names.h"
#include "elf/spellings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

/* Past this many patterns, demangling every symbol is quicker than looking for their hints. */
enum { MOST_HINTS = 32 };

/* A pattern of the setting, or one member of a set in it. */
struct rule {
    struct mp_pattern pattern;
    struct mp_wish *wish;
    struct mp_span hint; /* what any mangled name that it matches must contain */
    bool demangles;
    char *bare;        /* from mp_without_type_parameters() */
    struct rule *next; /* with the same literal name, or among the globs */
    UT_hash_handle hh;
};

/* A pattern without wildcards, and the alias that it names. */
struct match {
    struct mp_wish *wish;
    const struct mp_elf_symbol *symbol;
};

struct mp_selector {
    const char *setting;
    struct mp_wish *wishes;
    struct rule *rules, *literals, *globs;
    size_t wish_count, rule_count, demangling_rules;
    struct match *matches; /* of the function being judged */
    size_t match_count, match_room;
    bool wants_signatures, watches_loader;
};

/* What the rules say about the aliases of one function. */
struct verdict {
    struct mp_selector *selector;
    const struct mp_elf_object *object;
    const struct mp_elf_symbol *best;
    struct mp_wish *wish;
    size_t rank;
    struct mp_purpose purpose;
    struct mp_span rules;
    bool excluded, is_renamed;
};

bool mp_wish_is_exact(const struct mp_wish *wish)
{
    return !wish->pattern.set && !mp_glob_has_wildcard(wish->pattern.name);
}

static void add_rule(struct mp_selector *selector, struct mp_wish *wish, struct mp_pattern pattern)
{
    struct rule *rule = &selector->rules[selector->rule_count++], *same = NULL;
    struct mp_span name = pattern.name;
    pattern.object = wish->pattern.object;
    *rule = (struct rule){.pattern = pattern, .wish = wish, .hint = mp_name_hint(name)};
    rule->demangles = !wish->pattern.set && !(name.length == 1 && *name.at == '*');
    selector->demangling_rules += rule->demangles;
    selector->wants_signatures |= memchr(name.at, '(', name.length) != NULL;
    if (!mp_name_is_literal(name)) {
        rule->bare = mp_without_type_parameters(name);
        rule->next = selector->globs;
        selector->globs = rule;
        return;
    }
    HASH_FIND(hh, selector->literals, name.at, name.length, same);
    if (same) {
        rule->next = same->next;
        same->next = rule;
    } else {
        HASH_ADD_KEYPTR(hh, selector->literals, name.at, name.length, rule);
    }
}

/* What the wrappers provide, and no symbol table lists. */
static bool is_built_in(const struct mp_pattern *pattern)
{
    bool found = pattern->set && !pattern->set->members;
    for (unsigned probe = MP_PROBE_futex_wait; mp_is_part_of_call(probe); probe++)
        found |= mp_pattern_matches_catalog(pattern, probe, NULL);
    return found;
}

struct mp_selector *mp_selector_new(const char *setting)
{
    size_t wishes = 1, rules = 1;
    struct mp_pattern pattern, member;
    for (const char *at = setting; mp_patterns_next(&at, &pattern); wishes++, rules++)
        for (const char *in = pattern.set ? pattern.set->members : NULL;
             mp_patterns_next(&in, &member);)
            rules++;
    struct mp_selector *selector = calloc(1, sizeof *selector);
    if (!selector || !(selector->wishes = calloc(wishes, sizeof *selector->wishes)) ||
        !(selector->rules = calloc(rules, sizeof *selector->rules))) {
        mp_selector_free(selector);
        return NULL;
    }
    selector->setting = setting;
    for (const char *at = setting; mp_patterns_next(&at, &pattern);) {
        struct mp_wish *wish = &selector->wishes[selector->wish_count++];
        wish->pattern = pattern;
        wish->found = is_built_in(&pattern);
        if (pattern.fault)
            continue;
        if (!pattern.set)
            add_rule(selector, wish, pattern);
        for (const char *in = pattern.set ? pattern.set->members : NULL;
             mp_patterns_next(&in, &member);)
            add_rule(selector, wish, member);
    }
    return selector;
}

void mp_selector_free(struct mp_selector *selector)
{
    if (!selector)
        return;
    HASH_CLEAR(hh, selector->literals);
    for (size_t i = 0; i < selector->wish_count; i++) {
        free(selector->wishes[i].reported_as);
        free(selector->wishes[i].folded_with);
    }
    for (size_t i = 0; i < selector->rule_count; i++)
        free(selector->rules[i].bare);
    free(selector->matches);
    free(selector->wishes);
    free(selector->rules);
    free(selector);
}

void mp_selector_watch_loader(struct mp_selector *selector)
{
    selector->watches_loader = true;
}

struct mp_wish *mp_selector_wishes(struct mp_selector *selector, size_t *count)
{
    *count = selector->wish_count;
    return selector->wishes;
}

/*
 * Lower is better: a name that glibc's headers have not changed, then one that was spelled out, and
 * as it is linked, then an export, then the least ornate.
 */
static size_t rank(const struct rule *rule, const struct mp_elf_symbol *symbol, bool renamed)
{
    size_t length = strlen(symbol->name), rank = renamed;
    bool inexact = mp_glob_has_wildcard(rule->pattern.name);
    rank = 2 * rank + inexact;
    rank = 2 * rank + (inexact || rule->pattern.name.length != length);
    rank = 2 * rank + !symbol->dynamic_index;
    return (rank << 8 | MP_MIN(strspn(symbol->name, "_"), UINT8_MAX)) << 32 | length;
}

static void add_match(struct mp_selector *selector, struct match match)
{
    if (selector->match_count == selector->match_room) {
        size_t room = 2 * selector->match_room + 16;
        void *grown = reallocarray(selector->matches, room, sizeof match);
        if (!grown)
            return;
        selector->matches = grown;
        selector->match_room = room;
    }
    selector->matches[selector->match_count++] = match;
}

static void apply(struct verdict *verdict, const struct rule *rule,
                  const struct mp_elf_symbol *symbol, const struct mp_spellings *spellings)
{
    const struct mp_spellings linked = {.names.symbol = spellings->names.symbol};
    bool renamed = linked.names.symbol != symbol->name;
    for (; rule; rule = rule->next) {
        struct mp_wish *wish = rule->wish;
        if ((wish->pattern.set && !symbol->dynamic_index) ||
            !mp_spellings_match(wish->pattern.set ? &linked : spellings, &rule->pattern,
                                rule->bare) ||
            !mp_pattern_matches_object(&rule->pattern, verdict->object->path))
            continue;
        wish->found = true;
        if (wish->pattern.excludes) {
            verdict->excluded = true;
            continue;
        }
        struct mp_purpose purpose = rule->pattern.purpose;
        if (purpose.role && (!verdict->purpose.role || !wish->pattern.set)) {
            verdict->purpose = renamed ? mp_libc_purpose(symbol->name, purpose) : purpose;
            verdict->rules = rule->pattern.rules;
        }
        if (!verdict->best || rank(rule, symbol, renamed) < verdict->rank) {
            verdict->best = symbol;
            verdict->wish = wish;
            verdict->rank = rank(rule, symbol, renamed);
            verdict->is_renamed = renamed;
        }
        if (mp_wish_is_exact(wish) && !renamed)
            add_match(verdict->selector, (struct match){wish, symbol});
    }
}

static struct rule *find_literal(struct mp_selector *selector, const char *name, size_t length)
{
    struct rule *rule = NULL;
    HASH_FIND(hh, selector->literals, name, length, rule);
    return rule;
}

static bool is_worth_demangling(const struct mp_selector *selector, const char *name)
{
    if (name[0] != '_' || !selector->demangling_rules || selector->demangling_rules > MOST_HINTS)
        return name[0] == '_' && selector->demangling_rules;
    size_t length = strlen(name);
    for (size_t i = 0; i < selector->rule_count; i++) {
        const struct rule *rule = &selector->rules[i];
        if (rule->demangles && memmem(name, length, rule->hint.at, rule->hint.length))
            return true;
    }
    return false;
}

/* People leave out a template's return type, and often its arguments. */
static void apply_signature(struct verdict *verdict, const struct mp_elf_symbol *symbol,
                            const char *name, const char *parameters)
{
    char *signature;
    if (asprintf(&signature, "%s%s", name, parameters) < 0)
        return;
    apply(verdict, verdict->selector->globs, symbol,
          &(struct mp_spellings){.names = {.symbol = symbol->name, .signature = signature}});
    free(signature);
}

static void judge_as(struct verdict *verdict, const struct mp_elf_symbol *symbol, const char *name)
{
    struct mp_selector *selector = verdict->selector;
    struct mp_spellings spellings = {.names.symbol = name};
    if (is_worth_demangling(selector, name))
        spellings = mp_spell(name, selector->wants_signatures);
    const struct mp_function_names *names = &spellings.names;
    apply(verdict, selector->globs, symbol, &spellings);
    for (const char *end = name; *end;) {
        end = strchrnul(end + 1, '.');
        apply(verdict, find_literal(selector, name, end - name), symbol, &spellings);
    }
    const char *literals[] = {names->plain, spellings.by_impl, spellings.by_trait};
    for (const char **next = literals; next < literals + MP_COUNT(literals); next++)
        if (*next)
            apply(verdict, find_literal(selector, *next, strlen(*next)), symbol, &spellings);
    const char *start =
        names->signature && names->plain ? strstr(names->signature, names->qualified) : NULL;
    if (start) {
        apply_signature(verdict, symbol, names->qualified, start + strlen(names->qualified));
        apply_signature(verdict, symbol, names->plain, start + strlen(names->qualified));
    }
    mp_spellings_free(&spellings);
}

static void judge(struct verdict *verdict, const struct mp_elf_symbol *symbol, bool in_glibc)
{
    /* The loader's private copies of memcpy or write are never what is meant. */
    if (mp_name_is_a_resolver(symbol->name) ||
        (verdict->object->is_loader && !symbol->dynamic_index))
        return;
    judge_as(verdict, symbol, symbol->name);
    struct mp_libc_name before;
    for (const char *name = symbol->name;
         in_glibc && symbol->dynamic_index && mp_libc_name_before(name, &before);
         name = before.text)
        judge_as(verdict, symbol, before.text);
}

/* Its calls count where it hands them on, under a name that the same pattern selects. */
static bool only_forwards(const struct verdict *verdict)
{
    const struct mp_elf_symbol *symbol = verdict->best;
    if (!symbol || symbol->indirect ||
        !(verdict->is_renamed || (!symbol->dynamic_index && !verdict->wish->pattern.object.length &&
                                  mp_libc_was_linked_in(symbol->name))))
        return false;
    struct mp_body body = mp_body_decode(verdict->object, symbol);
    bool forwards = mp_forwards_to_namesake(&body);
    mp_body_free(&body);
    return forwards;
}

static bool asks_for(const struct mp_selector *selector, const struct mp_wish *wish,
                     const char *name)
{
    for (size_t i = 0; i < selector->match_count; i++)
        if (selector->matches[i].wish == wish && !strcmp(selector->matches[i].symbol->name, name))
            return true;
    return false;
}

static void remember_aliases(const struct mp_selector *selector, const struct mp_chosen *function)
{
    for (size_t i = 0; i < selector->match_count; i++) {
        struct mp_wish *wish = selector->matches[i].wish;
        const struct mp_elf_symbol *named = selector->matches[i].symbol;
        /* A linker may fold thousands of a template's instances, and one speaks for all. */
        if (wish->last_function == function->aliases)
            continue;
        wish->last_function = function->aliases;
        if (!wish->reported_as && !asks_for(selector, wish, function->symbol->name))
            wish->reported_as = strdup(function->symbol->name);
        for (size_t j = 0; j < function->alias_count && !wish->folded_with; j++) {
            const char *other = function->aliases[j].name;
            if (!asks_for(selector, wish, other) &&
                !mp_names_are_kin(named->name, other, named->dynamic_index))
                wish->folded_with = strdup(other);
        }
    }
}

struct mp_chosen *mp_select(struct mp_selector *selector, const struct mp_elf_object *object,
                            const uint64_t wrapped[MP_CATALOG_SIZE], size_t *count)
{
    struct mp_chosen *functions = calloc(object->symbol_count + 1, sizeof *functions);
    const struct mp_elf_symbol *end = object->symbols + object->symbol_count;
    struct mp_default_sets sets = mp_default_sets_for(selector->setting, object, wrapped);
    bool in_glibc = mp_is_glibc(object->path);
    *count = 0;
    for (const struct mp_elf_symbol *first = object->symbols, *next; functions && first < end;
         first = next) {
        struct verdict verdict = {.selector = selector, .object = object};
        selector->match_count = 0;
        for (next = first;
             next < end && next->address == first->address && next->indirect == first->indirect;
             next++)
            judge(&verdict, next, in_glibc);
        struct mp_chosen function = {.symbol = verdict.best,
                                     .aliases = first,
                                     .alias_count = next - first,
                                     .wish = verdict.wish,
                                     .purpose = verdict.purpose,
                                     .rules = verdict.rules,
                                     .catalog = MP_CATALOG_SIZE};
        for (const struct mp_elf_symbol *alias = first; alias < next; alias++)
            function.is_exported |= alias->dynamic_index != 0;
        const struct mp_elf_symbol *hook =
            selector->watches_loader && object->is_loader ? first : next;
        while (hook < next && strcmp(hook->name, "_dl_debug_state") != 0)
            hook++;
        if (hook < next) {
            function.symbol = hook;
            function.is_loader_hook = true;
        } else if (verdict.excluded || only_forwards(&verdict) ||
                   !mp_apply_default_sets(&sets, &function) || !function.symbol) {
            continue;
        }
        remember_aliases(selector, &function);
        functions[(*count)++] = function;
    }
    return functions;
}

size_t mp_chosen_up_to(const struct mp_chosen *functions, size_t count, uint64_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (functions[middle].symbol->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct mp_chosen *mp_chosen_at(struct mp_chosen *functions, size_t count, uint64_t address)
{
    count = mp_chosen_up_to(functions, count, address);
    return count && functions[count - 1].symbol->address == address ? &functions[count - 1] : NULL;
}
