#include "remarks.h"

#include "base/compiler.h"
#include "base/text.h"
#include "elf/demangle.h"
#include "elf/explain.h"
#include "elf/libc_names.h"
#include "elf/spellings.h"
#include "elf/substitutes.h"
#include "patterns/allocators.h"
#include "plans/cache.h"
#include "reply.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* For each object, of the functions that a glob or a set selects. */
    MOST_REFUSALS_LISTED = 100,
    MOST_UNTIMED_LISTED = 4,
    MOST_THOROUGH_EXPLANATIONS = 8,
};

static struct mp_plan_remark *remarks;
static size_t remark_count;

static void add(enum mp_remark_kind kind, size_t pattern, uint32_t subject, uint32_t text)
{
    remarks = reallocarray(remarks, remark_count + 1, sizeof *remarks);
    if (!remarks)
        exit(1);
    remarks[remark_count++] = (struct mp_plan_remark){kind, pattern, subject, text};
}

#define note(kind, ...) add(MP_REMARK_NOTE, 0, mp_reply_text(kind), mp_reply_text(__VA_ARGS__))

static uint32_t write_pattern(const struct mp_wish *wish)
{
    return mp_reply_text("%.*s", (int)wish->pattern.text.length, wish->pattern.text.at);
}

static bool is_spelled_out(const struct mp_chosen *function)
{
    return function->wish && mp_wish_is_exact(function->wish);
}

uint32_t mp_write_label(const struct mp_chosen *function)
{
    return is_spelled_out(function) ? write_pattern(function->wish)
                                    : mp_reply_text("%s", function->symbol->name);
}

static void remark_on_limit(size_t count, const char *object, const char *limit)
{
    if (count)
        note("limit", "%zu more functions of %s are not measured: %s", count, object, limit);
}

static void remark_on_refusals(const struct mp_plan *plan, const char *object)
{
    size_t refused = 0, without_room = 0, too_many = 0;
    const struct mp_wish *last = NULL;
    for (size_t i = 0; i < plan->function_count; i++) {
        const struct mp_chosen *function = &plan->functions[i];
        const char *name = function->symbol->name;
        if (!function->refusal)
            continue;
        if (function->binding == MP_BINDING_PRELOAD) {
            note("shadowed", "calls to %s from inside %s are not counted: %s", name, object,
                 function->refusal);
        } else if (plan->object->is_go && function->wish) {
            if (function->wish != last)
                add(MP_REMARK_REFUSED, 0, write_pattern(function->wish),
                    mp_reply_text("%s in %s: %s", name, object, function->refusal));
            last = function->wish;
        } else if (function->refusal == mp_too_many) {
            too_many++;
        } else if (function->refusal == mp_no_room && !is_spelled_out(function) &&
                   refused >= MOST_REFUSALS_LISTED) {
            without_room++;
        } else if (is_spelled_out(function) || refused++ < MOST_REFUSALS_LISTED) {
            add(MP_REMARK_REFUSED, 0, mp_write_label(function),
                mp_reply_text("%s in %s: %s", name, object, function->refusal));
        }
    }
    if (refused > MOST_REFUSALS_LISTED)
        note("limit", "%zu more functions of %s cannot be measured; 'monitorprof symbols' says why",
             refused - MOST_REFUSALS_LISTED, object);
    remark_on_limit(without_room, object, mp_no_room);
    remark_on_limit(too_many, object, mp_too_many);
}

static void remark_on_untimed(const struct mp_plan *plan, const char *object)
{
    size_t untimed = 0;
    for (size_t i = 0; i < plan->function_count; i++) {
        const struct mp_chosen *function = &plan->functions[i];
        if (function->count_only && !function->refusal &&
            (is_spelled_out(function) || untimed++ < MOST_UNTIMED_LISTED))
            note("untimed", "%s depends on its return address, so it is counted and not timed",
                 function->symbol->name);
    }
    if (untimed > MOST_UNTIMED_LISTED)
        note("untimed",
             "%zu more functions of %s are counted and not timed; 'monitorprof symbols' lists them",
             untimed - MOST_UNTIMED_LISTED, object);
}

static bool is_operator(const char *symbol)
{
    return mp_after(symbol, "_Z");
}

/* One note serves all overloads of two operators. */
static void remark_on_shared_row(const char *row, const char *other, const char *object)
{
    char *(*demangle)(const char *) =
        is_operator(row) && is_operator(other) ? mp_demangle_qualified : mp_demangle;
    char *row_name = demangle(row), *other_name = demangle(other);
    note("shadowed", "%s in %s is the same code as %s, and is counted under that name",
         other_name ? other_name : other, object, row_name ? row_name : row);
    free(row_name);
    free(other_name);
}

static void remark_on_allocator(const struct mp_plan *plan, const char *object)
{
    for (size_t i = 0; i < plan->function_count; i++) {
        const struct mp_chosen *function = &plan->functions[i];
        if (!function->by_set || function->catalog != MP_CATALOG_SIZE || function->refusal)
            continue;
        for (size_t j = 0; j < function->alias_count; j++) {
            const char *name = function->aliases[j].name;
            /*
             * That tc_malloc is malloc goes without saying, but not that tc_free_sized is delete.
             */
            if (strcmp(name, function->symbol->name) != 0 &&
                (mp_catalog_allocates(mp_catalog_find(name)) ||
                 (is_operator(function->symbol->name) && mp_allocator_entry(name, NULL) &&
                  strstr(name, "free"))))
                remark_on_shared_row(function->symbol->name, name, object);
        }
    }
    if (plan->counts_inner_calls)
        note("shadowed",
             "where the allocator in %s calls its own entry points, both calls may count", object);
}

static void remark_on_restarts(const struct mp_plan *plan, const char *object)
{
    for (size_t i = 0; i < plan->function_count; i++)
        if (plan->functions[i].counts_restarts)
            note("shadowed",
                 "the count of %s in %s may be too high: a call that starts again, by a jump that "
                 "cannot be diverted, counts again",
                 plan->functions[i].symbol->name, object);
}

void mp_remark_on_plan(const struct mp_plan *plan)
{
    const char *object = mp_base_name(plan->object->path);
    remark_on_refusals(plan, object);
    remark_on_untimed(plan, object);
    remark_on_allocator(plan, object);
    remark_on_restarts(plan, object);
}

void mp_remark_on_unreadable(const char *path, const char *fault)
{
    note("shadowed", "the functions of %s are not measured: cannot read it: %s", path, fault);
}

void mp_remark_on_cache(const char *folder, const char *fault)
{
    note("setting",
         "plans cannot be kept in " MP_CACHE_VARIABLE " '%s', so each start makes them anew: %s",
         folder, fault);
}

static void remark_on_alias(const struct mp_wish *wish, const char *other, const char *outcome)
{
    char *readable = mp_demangle(other);
    note("shadowed", "%.*s is the same code as %s, %s", (int)wish->pattern.name.length,
         wish->pattern.name.at, readable ? readable : other, outcome);
    free(readable);
}

/* Whether it asks for that function of glibc, and not as one of a set. */
static bool asks_for(const struct mp_wish *wish, const char *name)
{
    /* There may be thousands of plain names, and matching takes far longer than this. */
    struct mp_span wanted = wish->pattern.name;
    if (mp_wish_is_exact(wish) && strncmp(name, wanted.at, wanted.length) != 0)
        return false;
    return !wish->pattern.fault && !wish->pattern.set &&
           (mp_pattern_covers(&wish->pattern, name, "libc.so.6") ||
            mp_pattern_covers(&wish->pattern, name, "libm.so.6"));
}

/* The pattern that selects it, an exact one if there is any; or NULL. */
static const struct mp_wish *wish_for(const struct mp_wish *wishes, size_t count, const char *name)
{
    const struct mp_wish *best = NULL;
    for (const struct mp_wish *wish = wishes; wish < wishes + count; wish++) {
        if (!asks_for(wish, name))
            continue;
        if (wish->pattern.excludes)
            return NULL;
        if (!best || mp_wish_is_exact(wish))
            best = wish;
    }
    return best;
}

static bool remark_on_substitutes(const struct mp_substitution *substitution,
                                  const struct mp_wish *wish, const struct mp_elf_object *object)
{
    if (!object->path || mp_is_glibc(object->path) || object->is_loader ||
        (substitution->is_rare &&
         (!object->is_program || mp_imported_as(object, substitution->name))))
        return false;
    char list[256] = "";
    for (size_t i = 0; i < MP_COUNT(substitution->others) && substitution->others[i]; i++) {
        const char *other = mp_imported_as(object, substitution->others[i]);
        size_t length = strlen(list);
        if (other && (mp_wish_is_exact(wish) || !asks_for(wish, other)))
            snprintf(list + length, sizeof list - length, "%s%s", length ? " or " : "", other);
    }
    if (*list)
        note("shadowed",
             "calls to %s in %s may have been compiled into calls to %s, which do not "
             "count as %s",
             substitution->name, mp_base_name(object->path), list, substitution->name);
    return *list;
}

static void remark_on_substitutions(const struct mp_wish *wishes, size_t wish_count,
                                    const struct mp_elf_object *objects, size_t count)
{
    for (const struct mp_substitution *next = mp_substitutions; next->name; next++) {
        const struct mp_wish *wish = wish_for(wishes, wish_count, next->name);
        if (wish && !*next->others && wish->found && mp_wish_is_exact(wish))
            note("shadowed", "glibc's headers inline %s in optimised code, where it is not counted",
                 next->name);
        /* The first object speaks for all. */
        for (size_t i = 0; wish && i < count; i++)
            if (remark_on_substitutes(next, wish, &objects[i]))
                break;
    }
}

void mp_remark_on_wishes(struct mp_selector *selector, const struct mp_elf_object *objects,
                         size_t count, bool explain)
{
    size_t wish_count, explained = 0;
    const struct mp_wish *wishes = mp_selector_wishes(selector, &wish_count);
    for (size_t i = 0; i < wish_count; i++) {
        const struct mp_wish *wish = &wishes[i];
        if (wish->pattern.fault)
            continue;
        if (wish->found) {
            add(MP_REMARK_FOUND, i, write_pattern(wish), 0);
        } else if (explain) {
            char reason[512] = "";
            mp_explain_missing(&wish->pattern, objects, count,
                               explained++ < MOST_THOROUGH_EXPLANATIONS, reason, sizeof reason);
            add(MP_REMARK_MISSING, i, write_pattern(wish), mp_reply_text("%s", reason));
        }
        if (wish->reported_as)
            remark_on_alias(wish, wish->reported_as, "and is counted under that name");
        else if (wish->folded_with)
            remark_on_alias(wish, wish->folded_with, "whose calls are counted with it");
    }
    remark_on_substitutions(wishes, wish_count, objects, count);
}

struct mp_plan_list mp_write_remarks(void)
{
    return (struct mp_plan_list){mp_reply_data(remarks, remark_count * sizeof *remarks),
                                 remark_count};
}
