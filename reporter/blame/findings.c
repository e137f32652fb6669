#include "blame/findings.h"

#include "blame/finders.h"
#include "common/units.h"
#include "model/barriers.h"
#include "model/namesakes.h"
#include "symbols/owners.h"
#include "symbols/shims.h"

enum { MOST_FILES_NAMED = 3 };

static char *shell_word(const char *word)
{
    static const char harmless[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%=";
    if (*word && !word[strspn(word, harmless)])
        return mp_strdup(word);
    char *quoted = mp_allocate(strlen(word) + 1, sizeof "'\\''"), *end = stpcpy(quoted, "'");
    for (; *word; word++)
        end = stpcpy(end, *word == '\'' ? "'\\''" : (char[]){*word, 0});
    *end = '\'';
    return quoted;
}

static char *shell_words(char *const *paths, size_t count)
{
    if (count > MOST_FILES_NAMED)
        return mp_strdup(" FILE...");
    char *words = mp_strdup("");
    for (size_t i = 0; i < count; i++) {
        char *word = shell_word(paths[i]);
        char *longer = mp_sprintf("%s %s%s", words, word[0] == '-' && word[1] ? "./" : "", word);
        free(word);
        free(words);
        words = longer;
    }
    return words;
}

static void repeat_option(struct mp_findings *findings, const char *option, const char *value)
{
    if (!value)
        return;
    char *word = shell_word(value);
    mp_append(&findings->files, " %s %s", option, word);
    free(word);
}

struct mp_findings *mp_findings_new(struct mp_symbolizer *symbolizer, char *const *paths,
                                    size_t count)
{
    struct mp_findings *findings = mp_allocate(1, sizeof *findings);
    *findings = (struct mp_findings){
        .symbolizer = symbolizer,
        .stuck = mp_stuck_new(symbolizer),
        .locks = mp_locks_new(symbolizer,
                              (struct mp_locks_options){.least_wait_ns = MP_FINDING_LEAST_NS}),
        .slow = mp_slow_new(symbolizer, (struct mp_slow_options){.least_ns = MP_FINDING_LEAST_NS,
                                                                 .most = 1,
                                                                 .brief = true,
                                                                 .own_fault = true}),
        .barriers = mp_barriers_new(symbolizer),
        .files = shell_words(paths, count)};
    repeat_option(findings, "--sysroot", mp_symbolizer_sysroot(symbolizer));
    repeat_option(findings, "--wrappers", mp_named_wrappers());
    return findings;
}

void mp_findings_add(void *context, const struct mp_section *section)
{
    struct mp_findings *findings = context;
    mp_stuck_add(findings->stuck, section);
    mp_locks_add(findings->locks, section);
    mp_barriers_add(findings->barriers, section);
    mp_gather_slow_work(findings, section);
    mp_gather_slow_allocations(findings, section);
    mp_gather_unexplained(findings, section);
    mp_gather_heap(findings, section);
}

void mp_add_finding(struct mp_findings *findings, const char *kind, const char *command, char *text)
{
    *MP_PUSH(findings->list) =
        (struct mp_finding){kind, text, mp_sprintf("monitorprof %s%s", command, findings->files)};
}

double mp_net_run_ns(const struct mp_profile *profile, double measured_ns)
{
    double total_ns = 0;
    MP_EACH (process, profile->processes)
        total_ns += process->recorded_ns - process->vacant_ns - fmax(process->measuring_ns, 0);
    return measured_ns < profile->recorded_ns ? total_ns * measured_ns / profile->recorded_ns
                                              : total_ns;
}

static const struct mp_by_row *dominant_caller(const struct mp_measured *function)
{
    uint64_t calls = mp_stats_calls(&function->stats);
    MP_EACH (group, function->by[MP_BY_CALLER].groups)
        if (calls >= MP_FINDING_LEAST_CALLS &&
            mp_stats_calls(&(*group)->stats) >= MP_WRAPPER_SHARE * calls)
            return *group;
    return NULL;
}

static void find_wrapper(struct mp_findings *findings, const struct mp_profile *profile)
{
    MP_EACH (function, profile->functions) {
        const struct mp_by_row *group = dominant_caller(*function);
        if (!group || !group->stack || !mp_ends_in_wrapper(group->stack))
            continue;
        char *advice = mp_depth_advice("It", findings->locks->depth);
        double share = (double)mp_stats_calls(&group->stats) / mp_stats_calls(&(*function)->stats);
        char *label = mp_function_label(*function);
        mp_add_finding(
            findings, "wrapper", "report --by origin",
            mp_sprintf(
                "%s of the calls of %s come from %s. %s This run's samples give an estimate.",
                mp_show_percent(share).text, label, group->key, advice));
        free(label);
        free(advice);
        return;
    }
}

void mp_findings_finish(struct mp_findings *findings, const struct mp_profile *profile)
{
    mp_stuck_finish(findings->stuck);
    mp_locks_finish(findings->locks);
    mp_barriers_finish(findings->barriers);
    mp_slow_finish(findings->slow);
    mp_find_deadlock(findings);
    mp_find_in_heap(findings, profile, MP_HINT_DEATH);
    mp_find_inversion(findings);
    /* The rest describe whole runs, and would contradict a report of part of one. */
    if (profile->options.windowed)
        return;
    mp_find_in_heap(findings, profile, MP_HINT_GROWTH);
    if (!findings->stuck->deadlocks.count)
        mp_find_contention(findings, profile);
    mp_find_imbalance(findings);
    mp_find_missing_sets(findings);
    mp_find_glibc_waits(findings, profile);
    mp_find_unexplained(findings, profile);
    mp_find_allocation(findings, profile);
    mp_find_in_heap(findings, profile, MP_HINT_TEMPORARIES);
    mp_find_in_heap(findings, profile, MP_HINT_PEAK);
    mp_find_outlier(findings, profile);
    mp_find_tail(findings, profile);
    find_wrapper(findings, profile);
}

void mp_findings_free(struct mp_findings *findings)
{
    MP_EACH (finding, findings->list) {
        free(finding->text);
        free(finding->command);
    }
    free(findings->list.items);
    mp_stuck_free(findings->stuck);
    mp_locks_free(findings->locks);
    mp_slow_free(findings->slow);
    mp_barriers_free(findings->barriers);
    mp_strings_free(&findings->idlers);
    free(findings->asleep.text);
    free(findings->own_lock.text);
    for (size_t i = 0; i < MP_HEAP_HINTS; i++)
        free(findings->heap[i].text);
    free(findings->files);
    free(findings);
}
