#include "steer/settings.h"

#include "cli/messages.h"
#include "model/filter.h"
#include "profile/changes.h"
#include "recording/options.h"
#include "steer/candidates.h"
#include "steer/processes.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

enum setting { SAMPLE, SLOW, SETTINGS };
enum { LONGEST_TICK_NS = 10 * 1000 * 1000 };

/* As MONITORPROF_SLOW's. */
#define LONGEST_SLOW_NS (UINT32_MAX * 1e9)

static const char separators[] = " \t\r\n,";

struct choice {
    struct mp_pattern pattern;
    bool has_matched;
};

struct changes {
    bool given[SETTINGS];
    uint64_t values[SETTINGS];
    const char *patterns;
    uint32_t longest_tick_ns; /* of the processes that have sampled */
    MP_VECTOR(struct choice) choices;
};

static uint64_t read_slow(const char *value)
{
    double ns;
    if (!strcasecmp(value, "default"))
        return 0;
    if (!mp_read_duration(value, 0, &ns) || ns > LONGEST_SLOW_NS)
        mp_die("slow takes a time such as 50us or 2ms, or 'default', not '%s'", value);
    return (uint64_t)fmax(round(ns), 1);
}

static char *trimmed(const char *from, const char *to)
{
    from += MP_MIN(strspn(from, separators), (size_t)(to - from));
    while (to > from && strchr(separators, to[-1]))
        to--;
    return mp_sprintf("%.*s", (int)(to - from), from);
}

static void take(struct changes *changes, const char *name, const char *value)
{
    static const char prefix[] = "MONITORPROF_";
    if (!strncasecmp(name, prefix, strlen(prefix)))
        name += strlen(prefix);
    enum setting setting = mp_option_choice("set", name, "sample|slow");
    if (changes->given[setting])
        mp_die("%s is given twice", name);
    changes->given[setting] = true;
    changes->values[setting] =
        setting == SAMPLE ? mp_option_sample("sample", value) : read_slow(value);
}

/* Where the word before `equals` starts, which is not before `from`. */
static const char *name_before(const char *from, const char *equals)
{
    while (equals > from && isspace((unsigned char)equals[-1]))
        equals--;
    while (equals > from && !strchr(separators, equals[-1]))
        equals--;
    return equals;
}

/* Blanks may stand anywhere, as in `slow = 2 ms`, so a value runs up to the next name. */
static void parse(const char *text, struct changes *changes)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        mp_die("set takes NAME=VALUE, such as sample=auto or slow=2ms, not '%s'", text);
    while (equals) {
        const char *next = strchr(equals + 1, '=');
        const char *end = next ? name_before(equals + 1, next) : equals + strlen(equals);
        char *name = trimmed(text, equals), *value = trimmed(equals + 1, end);
        take(changes, name, value);
        free(name);
        free(value);
        text = end;
        equals = next;
    }
}

static bool is_chosen(struct changes *changes, const struct mp_candidate *candidate)
{
    /* A release may be on only for the sake of holds. */
    bool is_measured = candidate->function->listed || !candidate->function->off;
    bool is_named = false, is_excepted = false;
    MP_EACH (choice, changes->choices) {
        if (!is_measured || !mp_candidate_matches(candidate, &choice->pattern))
            continue;
        choice->has_matched = true;
        *(choice->pattern.excludes ? &is_excepted : &is_named) = true;
    }
    return is_named && !is_excepted;
}

static bool change_sample(struct changes *changes, struct mp_view view)
{
    if (!changes->patterns)
        return mp_change_sample(view, changes->values[SAMPLE]);
    MP_VECTOR(uint32_t) probes = {0};
    MP_EACH_CANDIDATE (&view, each)
        if (is_chosen(changes, &each))
            *MP_PUSH(probes) = each.probe;
    bool changed = mp_change_sample_of(view, probes.items, probes.count, changes->values[SAMPLE]);
    free(probes.items);
    return changed;
}

static void choose_functions(struct changes *changes, const char *patterns)
{
    if (!changes->given[SAMPLE] || changes->given[SLOW])
        mp_die("-f goes with sample alone: slow holds for all functions");
    patterns = mp_check_patterns("--functions", patterns);
    if (mp_patterns_imply_default(patterns))
        mp_die("-f takes the functions to sample, such as @alloc or 'parse_*'");
    changes->patterns = patterns;
    for (struct mp_pattern pattern; mp_patterns_next(&patterns, &pattern);)
        MP_PUSH(changes->choices)->pattern = pattern;
}

static bool have_all_matched(const struct changes *changes)
{
    bool all = true;
    MP_EACH (choice, changes->choices) {
        if (choice->has_matched || choice->pattern.excludes)
            continue;
        mp_message("'%.*s' matches no function that is measured", (int)choice->pattern.text.length,
                   choice->pattern.text.at);
        all = false;
    }
    return all;
}

static bool apply(void *context, struct mp_found_state *state, bool again)
{
    (void)again;
    struct changes *changes = context;
    struct mp_view view = mp_view_of(state->live.base, state->live.size);
    bool changed = changes->given[SAMPLE] && change_sample(changes, view);
    changed |= changes->given[SLOW] && mp_change_slow(view, changes->values[SLOW]);
    changes->longest_tick_ns = MP_MAX(changes->longest_tick_ns, view.state->kernel_tick_ns);
    return changed;
}

bool mp_steer_settings(char *path, struct mp_operands words, const char *patterns)
{
    char *text = mp_strdup("");
    MP_EACH (word, words)
        mp_append(&text, "%s%s", *text ? " " : "", *word);
    struct changes changes = {0};
    parse(text, &changes);
    free(text);
    if (patterns)
        choose_functions(&changes, patterns);
    bool done = mp_steer_processes(path, apply, &changes);
    /* A thread that is passing over calls looks at the state after the kernel's next tick. */
    uint64_t wait_ns = UINT64_C(2) * MP_MIN(changes.longest_tick_ns, (uint32_t)LONGEST_TICK_NS);
    nanosleep(&(struct timespec){.tv_nsec = (long)wait_ns}, NULL);
    done &= have_all_matched(&changes);
    free(changes.choices.items);
    if (!done)
        return false;
    if (patterns)
        puts("While any function is sampled, timing a call of the others costs at least twice as "
             "much.");
    puts("Programs that are executed later go by MONITORPROF_SAMPLE and MONITORPROF_SLOW.");
    return true;
}
