#include "steer/functions.h"

#include "attach/add.h"
#include "base/text.h"
#include "cli/messages.h"
#include "model/filter.h"
#include "profile/changes.h"
#include "steer/candidates.h"
#include "steer/processes.h"

#include <stdio.h>

/* One pattern, and what came of it over all processes. */
struct wish {
    struct mp_pattern pattern;
    bool matched;        /* a function that is or was measured, or now will be */
    bool changed;        /* ...which was not as wished */
    bool ruled_out;      /* a function that must not be measured */
    char *why_unbound;   /* in the first process where it needed binding, and got none */
    char *why_unmatched; /* in the planner's words */
};

struct request {
    const char *patterns;
    bool adds;
    MP_VECTOR(struct wish) wishes;
    mp_strings kept_on, kept_role; /* names of functions */
    bool changed, changed_named, failed;
    bool has_aliases; /* a function was bound under another name than any pattern's */
};

static bool is_excepted(const struct request *request, const struct mp_candidate *candidate)
{
    MP_EACH (wish, request->wishes)
        if (wish->pattern.excludes && mp_candidate_matches(candidate, &wish->pattern))
            return true;
    return false;
}

static void add_once(mp_strings *names, const char *name)
{
    MP_EACH (known, *names)
        if (!strcmp(*known, name))
            return;
    *MP_PUSH(*names) = mp_strdup(name);
}

static bool was_chosen_at_start(const struct mp_view *view, const struct mp_pattern *pattern)
{
    const char *cursor = mp_view_text(view, view->state->selection);
    bool found = false;
    for (struct mp_pattern chosen; mp_patterns_next(&cursor, &chosen);) {
        /* What that left out is not bound. */
        if (chosen.excludes)
            return false;
        found |= chosen.text.length == pattern->text.length &&
                 !strncmp(chosen.text.at, pattern->text.at, chosen.text.length);
    }
    return found;
}

/* Whether the pattern may stand for functions that no switch leads to yet. */
static bool needs_binding(const struct request *request, const struct mp_view *view,
                          const struct mp_pattern *pattern)
{
    /* Only a visitor can catch up with what an attached process has opened, or has pointers to. */
    if (view->state->is_attached && pattern->set != &mp_sets[MP_SET_LOCK])
        return true;
    bool any = false;
    MP_EACH_CANDIDATE (view, each) {
        if (!mp_candidate_matches(&each, pattern) || is_excepted(request, &each))
            continue;
        if (each.function->obstacle == MP_SHADOWED && !each.function->listed)
            return true;
        any = true;
    }
    if (!mp_pattern_is_by_name(pattern) || was_chosen_at_start(view, pattern))
        return false;
    return !any || pattern->set || mp_glob_has_wildcard(pattern->name);
}

static void bind_new_functions(struct request *request, const struct mp_found_state *state,
                               const struct mp_view *view)
{
    bool tried = false;
    char *why_not = NULL;
    MP_EACH (wish, request->wishes) {
        if (wish->pattern.excludes || !needs_binding(request, view, &wish->pattern))
            continue;
        why_not = tried ? why_not : mp_bind_in_process(state, request->patterns);
        tried = true;
        if (why_not && !wish->why_unbound)
            wish->why_unbound = mp_strdup(why_not);
    }
    free(why_not);
}

static void find_reasons(struct request *request, struct mp_view *view)
{
    MP_EACH_LINKED (view, struct mp_remark, remark, view->state->unresolved) {
        const char *subject = mp_view_text(view, remark->subject);
        MP_EACH (wish, request->wishes)
            if (remark->text && !wish->why_unmatched &&
                strlen(subject) == wish->pattern.text.length &&
                !strncmp(subject, wish->pattern.text.at, wish->pattern.text.length))
                wish->why_unmatched = mp_strdup(mp_view_text(view, remark->text));
    }
}

/* Returns whether the function is to be switched. */
static bool consider(struct request *request, struct wish *wish,
                     const struct mp_candidate *candidate)
{
    const struct mp_function *function = candidate->function;
    if (wish->pattern.excludes || !mp_candidate_matches(candidate, &wish->pattern))
        return false;
    if (!function->listed && (!request->adds || (function->obstacle && !function->is_added))) {
        wish->ruled_out |= request->adds && function->obstacle == MP_RULED_OUT;
        return false;
    }
    if (request->adds && wish->pattern.purpose.role && wish->pattern.purpose.role != function->role)
        add_once(&request->kept_role, candidate->name);
    wish->matched = true;
    return true;
}

static bool steer_function(struct request *request, const struct mp_candidate *candidate)
{
    struct mp_function *function = candidate->function;
    bool was_wanted = mp_is_wanted(function), is_added = request->adds && function->is_added;
    bool chosen = false;
    MP_EACH (wish, request->wishes) {
        if (!consider(request, wish, candidate) || is_excepted(request, candidate))
            continue;
        chosen = true;
        wish->changed |= was_wanted != request->adds;
    }
    request->has_aliases |= is_added && !chosen;
    bool changes = (chosen || is_added) && was_wanted != request->adds;
    if (changes) {
        mp_steer_function(function, request->adds ? MP_ADDED : MP_REMOVED);
        request->changed = true;
        request->changed_named |= !mp_has_wrapper(candidate->probe);
    }
    if (is_added)
        mp_store(&function->is_added, 0);
    return changes;
}

static bool apply(void *context, struct mp_found_state *state, bool again)
{
    struct request *request = context;
    struct mp_view view = mp_view_of(state->live.base, state->live.size);
    if (request->adds && view.state->is_switched_off) {
        if (!again)
            mp_message("cannot add to process %u: it has forbidden itself the clock, or runs under "
                       "valgrind",
                       mp_live_pid(&state->live));
        request->failed = true;
        return false;
    }
    if (request->adds && !again)
        bind_new_functions(request, state, &view);
    if (view.state->ending == MP_ENDING_DETACH) {
        mp_message("process %u has been detached meanwhile", mp_live_pid(&state->live));
        request->failed = true;
        return false;
    }
    find_reasons(request, &view);
    bool changed = false;
    MP_EACH_CANDIDATE (&view, each)
        changed |= steer_function(request, &each);
    /* Even so, to finish what an interrupted command began. */
    mp_change_switches(view);
    MP_EACH_CANDIDATE (&view, each)
        if (!request->adds && each.function->steered == MP_REMOVED && !each.function->off)
            add_once(&request->kept_on, each.name);
    return changed;
}

/* Returns whether it was carried out. */
static bool report_wish(const struct request *request, const struct wish *wish)
{
    int length = (int)wish->pattern.text.length;
    const char *text = wish->pattern.text.at;
    bool matched = wish->matched || request->has_aliases;
    if (wish->why_unbound)
        mp_message("cannot bind %s'%.*s': %s", wish->matched ? "the rest of " : "", length, text,
                   wish->why_unbound);
    else if (wish->ruled_out)
        mp_message("cannot add all of '%.*s': the program runs under a sanitizer, or measure.so "
                   "was not preloaded",
                   length, text);
    else if (request->adds && !matched)
        mp_message("'%.*s' matches no function that can be measured now (%s); it still applies to "
                   "libraries that are opened later",
                   length, text, wish->why_unmatched ? wish->why_unmatched : "the report says why");
    else if (!request->adds && !wish->changed)
        mp_message("'%.*s' matches no function that is being measured", length, text);
    return matched && !wish->why_unbound && !wish->ruled_out;
}

static void report_names(const mp_strings *names, const char *remark)
{
    char *list = NULL;
    MP_EACH (name, *names)
        mp_append(&list, "%s%s", list ? ", " : "", *name);
    if (list)
        mp_message("%s: %s", remark, list);
    free(list);
}

/* Returns whether all was done. */
static bool report(const struct request *request)
{
    bool done = !request->failed;
    /* A process that refuses everything has said why. */
    MP_EACH (wish, request->wishes)
        if (!wish->pattern.excludes && (wish->matched || !request->failed))
            done &= report_wish(request, wish);
    report_names(&request->kept_on,
                 "hold times need these, so they are measured until nothing that takes a lock is");
    report_names(&request->kept_role, "these are bound already, and keep the role that they have");
    if (request->changed)
        printf("Programs that are executed later measure the functions that were first chosen%s.\n",
               request->changed_named && !request->adds
                   ? ", and so do objects that are opened later"
                   : "");
    return done;
}

bool mp_steer_functions(char *path, struct mp_operands words, bool adds)
{
    const char *action = adds ? "add" : "remove";
    char *patterns = mp_strdup("");
    MP_EACH (word, words)
        mp_append(&patterns, "%s%s", *patterns ? "," : "", *word);
    char *given = patterns;
    patterns = mp_strdup(mp_check_patterns(action, given));
    free(given);
    if (mp_patterns_imply_default(patterns))
        mp_die("%s takes the functions to %s, such as @lock or 'parse_*'", action, action);
    struct request request = {.patterns = patterns, .adds = adds};
    const char *cursor = patterns;
    for (struct mp_pattern pattern; mp_patterns_next(&cursor, &pattern);)
        MP_PUSH(request.wishes)->pattern = pattern;

    bool done = mp_steer_processes(path, apply, &request);
    done &= report(&request);
    MP_EACH (wish, request.wishes) {
        free(wish->why_unbound);
        free(wish->why_unmatched);
    }
    free(request.wishes.items);
    mp_strings_free(&request.kept_on);
    mp_strings_free(&request.kept_role);
    free(patterns);
    return done;
}
