#include "elf/explain.h"

#include "base/compiler.h"
#include "base/text.h"
#include "elf/names.h"
#include "elf/spellings.h"

#include <ctype.h>
#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SUGGESTIONS = 3,
    LONGEST_NAME = 200,
    /* These bound the time that a misspelt name adds to the start of a large program. */
    MOST_DEMANGLED = 50000,
    MOST_DEBUG_BYTES = 16 << 20,
};

struct suggestions {
    char wanted[LONGEST_NAME];
    size_t worst; /* the greatest distance still worth showing */
    size_t count, demangled;
    bool has_qualified; /* some function has this name in a namespace */
    bool has_overload;  /* or with other parameters or template arguments */
    struct {
        size_t distance;
        char name[LONGEST_NAME];
    } best[SUGGESTIONS + 1];
};

static const char *last_part(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

/* Insertions, deletions, changes and swaps, whatever the case; more than `limit` if it is. */
static size_t edit_distance(const char *a, const char *b, size_t limit)
{
    size_t rows = strlen(a), columns = strlen(b), table[3][LONGEST_NAME] = {{0}};
    if (columns >= LONGEST_NAME || rows > columns + limit || columns > rows + limit)
        return limit + 1;
    for (size_t j = 0; j <= columns; j++)
        table[0][j] = j;
    for (size_t i = 1; i <= rows; i++) {
        size_t *row = table[i % 3], *above = table[(i + 2) % 3], least = row[0] = i;
        for (size_t j = 1; j <= columns; j++) {
            bool same = tolower((unsigned char)a[i - 1]) == tolower((unsigned char)b[j - 1]);
            row[j] = MP_MIN(MP_MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MP_MIN(row[j], table[(i + 1) % 3][j - 2] + 1);
            least = MP_MIN(least, row[j]);
        }
        if (least > limit)
            return limit + 1;
    }
    return table[rows % 3][columns];
}

static void suggest(struct suggestions *list, const char *name, size_t distance)
{
    size_t length = strlen(name);
    if (distance > list->worst || length >= LONGEST_NAME)
        return;
    for (size_t i = 0; i < list->count; i++)
        if (!strcmp(list->best[i].name, name))
            return;
    size_t at = list->count;
    for (; at && list->best[at - 1].distance > distance; at--)
        list->best[at] = list->best[at - 1];
    list->best[at].distance = distance;
    memcpy(list->best[at].name, name, length + 1);
    list->count = MP_MIN(list->count + 1, SUGGESTIONS);
}

static void consider(struct suggestions *list, const char *symbol, const char *name)
{
    size_t length = strlen(name), wanted = strlen(list->wanted);
    char *overload = strcmp(name, list->wanted) ? NULL : mp_signature(symbol);
    /* The right name, without the namespace or class that it is in. */
    bool unqualified = length > wanted && name[length - wanted - 1] == ':' &&
                       !strcmp(name + length - wanted, list->wanted);
    list->has_qualified |= unqualified;
    list->has_overload |= overload != NULL;
    if (overload)
        suggest(list, overload, 0);
    else
        suggest(list, name, unqualified ? 1 : edit_distance(list->wanted, name, list->worst));
    free(overload);
}

static void consider_object(struct suggestions *list, const struct mp_elf_object *object)
{
    for (size_t i = 0; i < object->symbol_count; i++) {
        const char *name = object->symbols[i].name;
        struct mp_spellings spellings = {0};
        if (list->demangled < MOST_DEMANGLED)
            spellings = mp_spell(name, false);
        const char *plain = spellings.names.plain;
        list->demangled += plain != NULL;
        if (!mp_is_named_as_part(name, NULL))
            consider(list, name, plain && !mp_after(list->wanted, "_Z") ? plain : name);
        mp_spellings_free(&spellings);
    }
}

struct inlined_search {
    const char *name;
    bool found;
};

static int check_inlined(Dwarf_Die *function, void *context)
{
    struct inlined_search *search = context;
    const char *name = dwarf_hasattr(function, DW_AT_inline) ? dwarf_diename(function) : NULL;
    search->found = name && !strcmp(name, search->name);
    return search->found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static bool was_inlined(const struct mp_elf_object *object, const char *name)
{
    /* The debug files of system libraries are large, compressed and seldom meant. */
    const char *debug_file = NULL;
    dwfl_module_info(object->module, NULL, NULL, NULL, NULL, NULL, NULL, &debug_file);
    if (object->is_stripped || (debug_file && !object->is_program))
        return false;
    struct inlined_search search = {name, false};
    Dwarf_Addr bias;
    Dwarf *dwarf = dwfl_module_getdwarf(object->module, &bias);
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf && !search.found &&
                              !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) &&
                              dwarf_dieoffset(&unit) < MOST_DEBUG_BYTES;)
        dwarf_getfuncs(&unit, check_inlined, &search, 0);
    return search.found;
}

static void describe(char *reason, size_t size, const struct suggestions *list,
                     const struct mp_elf_object *first)
{
    FILE *out = fmemopen(reason, size, "w");
    if (!out)
        return;
    fputs(list->has_overload ? "no such overload or instance" : "no such symbol", out);
    for (size_t i = 0; i < list->count && list->best[i].distance <= list->best[0].distance + 1; i++)
        fprintf(out, "%s%s", i ? ", " : "; closest: ", list->best[i].name);
    if (first->is_stripped)
        fprintf(out, "; %s is stripped and has no debug file, so only its exports are known",
                mp_base_name(first->path));
    else if (!list->count)
        fputs("; it may be misspelt, inlined, or in a library that is stripped or was not loaded",
              out);
    fclose(out);
}

void mp_explain_missing(const struct mp_pattern *pattern, const struct mp_elf_object *objects,
                        size_t count, bool thorough, char *reason, size_t size)
{
    struct suggestions list = {0};
    snprintf(list.wanted, sizeof list.wanted, "%.*s", (int)pattern->name.length, pattern->name.at);
    char *plain = mp_plain_name(list.wanted);
    if (plain)
        snprintf(list.wanted, sizeof list.wanted, "%.*s", (int)strcspn(plain, "("), plain);
    free(plain);
    list.worst = MP_MIN(1 + strlen(list.wanted) / 5, 4);
    const struct mp_elf_object *first = NULL;
    for (const struct mp_elf_object *object = objects; object < objects + count; object++) {
        if (!object->path || !mp_pattern_matches_object(pattern, object->path))
            continue;
        first = first ? first : object;
        if (!thorough || pattern->set)
            continue;
        consider_object(&list, object);
        if (!list.has_qualified && !list.has_overload &&
            was_inlined(object, last_part(list.wanted))) {
            snprintf(reason, size,
                     "inlined wherever %s calls it; mark it noinline, or measure its callers",
                     mp_base_name(object->path));
            return;
        }
    }
    if (!first && pattern->object.length)
        snprintf(reason, size, "no object named %.*s was loaded", (int)pattern->object.length,
                 pattern->object.at);
    else if (!first || pattern->set)
        snprintf(reason, size, "no loaded object exports it");
    else
        describe(reason, size, &list, first);
}
