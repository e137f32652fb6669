/* Says what was not measured, and the processes' notes: those with one reason in one sentence. */
#include "report/parts.h"

#include "base/compiler.h"
#include "base/text.h"
#include "common/units.h"
#include "elf/demangle.h"
#include "model/coverage.h"

#include <ctype.h>

enum { LISTED = 5 };

static const char depends[] = " depends on its return address";

struct member {
    char *name;
    uint64_t functions; /* where the member is an object */
};

/* A sentence, with a list in the middle. */
struct group {
    char *before, *after, *key;
    MP_VECTOR(struct member) members;
    UT_hash_handle hh;
};
typedef struct group *groups;

static char *with_readable_names(const char *text, size_t length)
{
    char *result = mp_strdup("");
    for (const char *end = text + length; text < end;) {
        size_t size = MP_MIN(MP_MAX(strcspn(text, " ,:"), 1), (size_t)(end - text));
        char *word = mp_sprintf("%.*s", (int)size, text), *readable = mp_demangle(word);
        mp_append(&result, "%s", readable ? readable : word);
        free(readable);
        free(word);
        text += size;
    }
    return result;
}

/* Takes over all the texts. The member's name may be NULL. */
static void add(groups *all, char *before, struct member member, char *after)
{
    char *key = mp_sprintf("%s\n%s", before, after);
    struct group *group;
    HASH_FIND_STR(*all, key, group);
    if (group) {
        free(key);
        free(before);
        free(after);
    } else {
        group = mp_allocate(1, sizeof *group);
        *group = (struct group){.before = before, .after = after, .key = key};
        HASH_ADD_KEYPTR(hh, *all, key, strlen(key), group);
    }
    if (member.name)
        *MP_PUSH(group->members) = member;
}

/* The reason for a function that was found reads "SYMBOL in OBJECT: why". */
static void add_unresolved(groups *all, const struct mp_notice *pattern)
{
    const char *reason = pattern->text, *rest = reason + strcspn(reason, " ");
    char *symbol = mp_sprintf("%.*s", (int)(rest - reason), reason);
    bool repeats = mp_after(rest, " in ") && (strstr(pattern->subject, symbol) ||
                                              mp_after(symbol, "_Z") || mp_after(symbol, "_R"));
    free(symbol);
    reason = repeats ? rest : reason;
    char *why = with_readable_names(reason, strlen(reason));
    add(all, mp_strdup("Not measured: "),
        (struct member){with_readable_names(pattern->subject, strlen(pattern->subject)), 0},
        mp_sprintf("%s%s", repeats ? "" : ": ", why));
    free(why);
}

static void add_note(groups *all, const struct mp_notice *note, size_t processes)
{
    char *before = note->processes == processes
                       ? mp_strdup("Note: ")
                       : mp_sprintf("Note (%zu of %zu processes): ", note->processes, processes);
    const char *text = note->text, *second_word = text + strcspn(text, " ");
    const char *object =
        isdigit((unsigned char)*text) ? mp_after(second_word, " more functions of ") : NULL;
    if (object) {
        size_t length = strcspn(object, " ");
        add(all, before,
            (struct member){mp_sprintf("%.*s", (int)length, object), strtoull(text, NULL, 10)},
            mp_strdup(object + length));
    } else if (mp_after(second_word, depends)) {
        add(all, before, (struct member){with_readable_names(text, second_word - text), 0},
            mp_strdup(second_word));
    } else {
        add(all, before, (struct member){0}, with_readable_names(text, strlen(text)));
    }
}

static int most_first(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    int order = MP_COMPARE(b->functions, a->functions);
    return order ? order : strcmp(a->name, b->name);
}

static void append_members(char **text, struct group *group)
{
    MP_SORT(group->members, most_first);
    size_t count = group->members.count, shown = count > LISTED + 1 ? LISTED : count;
    const struct member *members = group->members.items;
    uint64_t rest = 0;
    for (size_t i = 0; i < count; i++) {
        if (i >= shown)
            rest += members[i].functions;
        else if (members[i].functions)
            mp_append(text, "%s%s %sof %s", i ? ", " : "", mp_show_count(members[i].functions).text,
                      i ? "" : "more functions ", members[i].name);
        else
            mp_append(text, "%s%s", i ? ", " : "", members[i].name);
    }
    if (rest)
        mp_append(text, " and %s of %zu other objects", mp_show_count(rest).text, count - shown);
    else if (shown < count)
        mp_append(text, " and %s more", mp_show_count(count - shown).text);
}

mp_strings mp_caveats(const struct mp_profile *profile)
{
    groups all = NULL;
    MP_EACH (pattern, profile->unresolved)
        add_unresolved(&all, pattern);
    MP_EACH (note, profile->notes)
        add_note(&all, note, profile->process_count);
    mp_strings sentences = mp_coverage_sentences(profile);
    for (struct group *group = all; group; group = group->hh.next) {
        if (group->members.count > 1 && mp_after(group->after, depends))
            mp_append(&group->before, "each of ");
        append_members(&group->before, group);
        mp_append(&group->before, "%s", group->after);
        *MP_PUSH(sentences) = group->before;
        MP_EACH (member, group->members)
            free(member->name);
        free(group->members.items);
        free(group->after);
        free(group->key);
    }
    MP_FREE_TABLE(all);
    return sentences;
}
